// Values that change where no assignment shows it. None of these launches is known to fail.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <thread>

__global__ void k(int* p) { ++*p; }
__global__ void __launch_bounds__(256) narrow(int* p) { *p = 1; }
__managed__ int survivors;
__global__ void count() { ++survivors; }

void by_a_kernel(int* managed) {
    *managed = 0;
    k<<<1, 32>>>(managed);                          //: 32
    cudaDeviceSynchronize();
    k<<<1, *managed>>>(managed);                    //: ?
    survivors = 0;
    count<<<1, 32>>>();                             //: 32
    cudaStreamSynchronize(0);
    k<<<1, survivors>>>(managed);                   //: ?
}

struct Shape { int blocks, threads; };
void by_a_copy(int* pinned, int* p) {
    *pinned = 0;
    cudaMemcpy(pinned, p, sizeof(int), cudaMemcpyDeviceToHost);
    k<<<1, *pinned>>>(p);                           //: ?
    Shape shape{0, 0};
    cudaMemcpy(&shape.blocks, p, sizeof shape, cudaMemcpyDeviceToHost);
    k<<<1, shape.threads>>>(p);                     //: ?
}

void by_a_closure(int* p) {
    int threads = 2048;
    std::function<void()> lower = [&] { threads = 256; };
    lower();
    k<<<1, threads>>>(p);                           //: ?
}

void fall_back(cudaError_t status, int* threads);
void by_an_error_check(int* p) {
    int threads = 2048;
    fall_back(cudaDeviceSynchronize(), &threads);
    k<<<1, threads>>>(p);                           //: ?
}

extern "C" int configured_threads;
extern "C" void read_configuration();
void by_c_code(int* p) {
    configured_threads = 0;
    read_configuration();
    k<<<1, configured_threads>>>(p);                //: ?
}

void by_an_index(int* p, Shape* shapes, int n) {
    shapes[0].threads = 0;
    for (int i = 0; i < n; ++i) shapes[i].threads = 64;
    k<<<1, shapes[0].threads>>>(p);                 //: ?
}

// Each condition asks again what chose the size.
struct Tensor { int size(int) const; };
void asked_twice(int* p, const Tensor& t) {
    if (t.size(1) <= 256) narrow<<<1, t.size(1) > 256 ? 1024 : 256>>>(p);       //: 256
}
void another_question(int* p, const Tensor& t) {
    if (t.size(0) <= 256) narrow<<<1, t.size(1) > 256 ? 1024 : 256>>>(p);       //: 256, 1024 may launch-bounds
}
void by_a_real(int* p, float load) {
    int threads = load > 0.5f ? 1024 : 256;
    if (load <= 0.5f) narrow<<<1, threads>>>(p);    //: 256
}
void by_a_string(int* p, const char* mode) {
    int threads = strcmp(mode, "wide") ? 256 : 1024;
    if (!strcmp(mode, "narrow")) narrow<<<1, threads>>>(p);                     //: 256
}
void twice_in_one_block(int* p, const Tensor& t) {
    k<<<1, dim3(t.size(1) > 9 ? 64 : 2, t.size(1) > 9 ? 1 : 64)>>>(p);          //: 2, 64, 128
}

// GCC reads a member by its name in the check, and by its offset in std::min.
struct Layer {
    int *p, rows, columns;
    void checked(), only_not_empty();
};
void Layer::checked() {
    if (columns > 256) return;
    cudaMalloc(&p, 4);
    narrow<<<1, std::min(columns, 1024)>>>(p);      //: ?
}
void Layer::only_not_empty() {
    if (columns <= 0) return;
    cudaMalloc(&p, 4);
    narrow<<<1, std::min(columns, 1024)>>>(p);      //: ?, 1024 may launch-bounds
}

void by_the_c_library(int* p, int* sizes, int i) {
    sizes[0] = 0;
    fread(sizes, sizeof(int), 1, stdin);
    k<<<1, sizes[0]>>>(p);                          //: ?
    int counts[2] = {0, 0};
    cudaMemcpy(counts + i, p, sizeof(int), cudaMemcpyDeviceToHost);
    k<<<1, counts[0]>>>(p);                         //: ?
}

int tuned;
void by_a_thread(int* p) {
    tuned = 0;
    std::thread([] { tuned = 64; }).join();
    k<<<1, tuned>>>(p);                             //: ?
}
