#include <algorithm>
#include <cstdio>
#include <vector>

#define THREADS 96
#define LAUNCH(kernel, threads) kernel<<<1, threads>>>(p)
#define CHECKED(...) do { __VA_ARGS__; cudaGetLastError(); } while (0)
enum { kWarp = 32 };
constexpr int twice(int n) { return 2 * n; }
const dim3 kTile(16, 4);
struct Shape { static constexpr int threads = 160; float cells[48]; };

__global__ void fill(float* p) { p[0] = 1; }
static __global__ void hidden(float* p) { p[0] = 2; }
extern "C" __global__ void plain(float* p) { p[0] = 3; }
namespace { __global__ void nameless(float* p) { p[0] = 4; } }
namespace sim { template <class T, int N> __global__ void step(T* p) { p[0] = N; } }

void constants(float* p, int n) {
    fill<<<1, THREADS>>>(p);                            //: 96
    fill<<<n, 4 * kWarp>>>(p);                          //: 128
    fill<<<1, twice(Shape::threads)>>>(p);              //: 320
    fill<<<1, sizeof(Shape)>>>(p);                      //: 192
    fill<<<1, kTile>>>(p);                              //: 64
    fill<<<1, dim3(8, 4, 2)>>>(p);                      //: 64
    fill<<<1, dim3{8, 5}>>>(p);                         //: 40
    fill<<<1, {8, 6}>>>(p);                             //: 48
    fill<<<1, std::min(2048, 512)>>>(p);                //: 512
    LAUNCH(fill, 33);                                   //: 33
    hidden<<<1, 34>>>(p); plain<<<1, 35>>>(p);          //: 34, 35
    nameless<<<1, 36>>>(p);                             //: 36
    sim::step<float, 2>                                 //: 37
        <<<1,
           37>>>(p);
    CHECKED(
        fill<<<1, 47>>>(p));                            //: 47
    auto pointer = sim::step<float, 3>;
    pointer<<<1, 38>>>(p);                              //: 38
}

int main() {
    std::vector<float> cells(8);
    int threads = 224;
    dim3 block, copied = 72;
    block.x = 12, block.y = threads / 32;
    printf("%d threads\n", threads);
    for (int pass = 0; pass < 4; ++pass) {
        fill<<<1, threads>>>(cells.data());             //: 224
        fill<<<1, block>>>(cells.data());               //: 84
    }
    [&] { fill<<<1, copied>>>(cells.data()); }();       //: 72
}

void by_case(float* p, int threads) {
    dim3 block(threads);
    switch (threads) {
    case 128: fill<<<1, block>>>(p); break;             //: 128
    case 32:
    case 64: fill<<<1, block>>>(p); break;              //: 32, 64
    }
}

template <int N> void by_instance(float* p) {
    sim::step<float, N><<<1, N * 8>>>(p);               //: 64, 2048 error threads
}
static void through_a_wrapper(float* p, dim3 block) {
    printf("launching %u\n", block.x);
    hidden<<<1, block>>>(p);                            //: 100
    cudaDeviceSynchronize();
}
void callers(float* p) {
    by_instance<8>(p);
    by_instance<256>(p);
    through_a_wrapper(p, dim3(10, 10));
}

inline void not_called_yet(float* p) { fill<<<1, 39>>>(p); }  //: 39
struct Solver {
    float* p;
    int steps;
    Solver() : p{nullptr}, steps(1) { fill<<<1, 41>>>(p); }   //: 41
public:
    void advance() const { fill<<<steps, 42>>>(p); }          //: 42
};
Solver solver;

void through_the_runtime(float* p, cudaStream_t stream) {
    void* arguments[] = {&p};
    cudaLaunchKernel((void*)fill, dim3(1), dim3(43), arguments, 0, stream);   //: 43
    ::cudaLaunchKernel(sim::step<float, 4>, 1, 44, arguments);                //: 44
    cudaLaunchCooperativeKernel((const void*)hidden, 1, 45, arguments);       //: 45
    cudaLaunchConfig_t config = {};
    config.gridDim = 1, config.blockDim = 46, config.stream = stream;
    cudaLaunchKernelEx(&config, fill, p);                                     //: 46
    config.blockDim.y = 2;
    cudaLaunchKernelExC(&config, (void*)fill, arguments);                     //: 92
}
