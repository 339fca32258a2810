// An option's default is a value that the code names.
#include <cstdlib>
#include <cstring>

__global__ void __launch_bounds__(256) narrow(int* p) { *p = 1; }
struct Options { int threads = 512; };
void show(const Options*);

int main(int argc, char** argv) {
    int threads = 512, checked = 512;
    Options options;
    for (int i = 1; i < argc; ++i) {
        if (!strcmp(argv[i], "-t")) threads = atoi(argv[++i]);
        else if (!strcmp(argv[i], "-c")) checked = atoi(argv[++i]);
        else if (!strcmp(argv[i], "-o")) options.threads = atoi(argv[++i]);
    }
    narrow<<<1, threads>>>(nullptr);                        //: ?, 512 may launch-bounds
    narrow<<<1, options.threads>>>(nullptr);                //: ?, 512 may launch-bounds
    if (checked <= 256) narrow<<<1, checked>>>(nullptr);    //: ?, 256
    show(&options);
}
