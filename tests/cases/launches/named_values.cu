// Values that the code names. The kernel takes at most 512 threads.
#include <algorithm>
#include <array>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void __launch_bounds__(512) fill(float* p) { p[0] = 1; }
const int kSizes[] = {128, 1024};
constexpr std::array<int, 2> kOthers = {96, 160};
static int never_changed = 192;

void chosen(float* p, int n, size_t count, bool wide) {
    fill<<<1, std::min(n, 1024)>>>(p);                      //: ?, 1024 may launch-bounds
    fill<<<1, std::min<size_t>(count, 512)>>>(p);           //: ?, 512
    fill<<<1, std::clamp(n, 32, 640)>>>(p);                 //: ?, 32, 640 may launch-bounds
    fill<<<1, (std::min(n, 1000) + 31) / 32 * 32>>>(p);     //: ?, 1024 may launch-bounds
    fill<<<1, wide ? 1024 : 256>>>(p);                      //: 256, 1024 may launch-bounds
    fill<<<1, wide ? 2048 : 1024>>>(p);                     //: 1024 error launch-bounds, 2048 error threads
    fill<<<1, dim3(wide ? 64 : 4, wide ? 4 : 64)>>>(p);     //: 256, 256
    fill<<<1, never_changed>>>(p);                          //: 192
}

void chosen_and_checked(float* p, int n, bool wide) {
    const int threads = wide ? 1024 : 256;
    if (!wide) fill<<<1, threads>>>(p);                     //: 256
    if (n < 400) fill<<<1, std::min(n, 1024)>>>(p);         //: ?, 399
    if (n <= 1024) fill<<<1, n>>>(p);                       //: ?, 1024 may launch-bounds
    int by_default = 0;
    switch (n) {
    case 1: by_default = 64; break;
    case 2: by_default = 128; puts("two"); break;
    }
    fill<<<1, by_default>>>(p);                             //: 64, 128
}

void next_power_of_two(float* p, int n) {
    int unbounded = 32, bounded = 256;
    while (unbounded < n) unbounded *= 2;
    fill<<<1, unbounded>>>(p);                              //: ?
    while (bounded < n && bounded < 1024) bounded *= 2;
    fill<<<1, bounded>>>(p);                                //: 256, 512, 1024 may launch-bounds
}

static void wrapper(float* p, int version, int threads) {
    if (version == 1) fill<<<1, threads>>>(p);              //: 64, 512, 1024 may launch-bounds
    else if (threads <= 512) fill<<<1, threads>>>(p);       //: 64, 512
}
template <class F, class... A> void timed(int repeats, F function, A&&... arguments) {
    for (int i = 0; i < repeats; ++i) function(arguments...);
}

void lists(float* p, int version) {
    int sizes[] = {64, 512, 1024};
    for (int i = 0; i < 3; ++i) timed(1000, wrapper, p, version, sizes[i]);
    for (int threads : kSizes) fill<<<1, threads>>>(p);     //: 128, 1024 may launch-bounds
    for (int threads : kOthers) fill<<<1, threads>>>(p);    //: 96, 160
    for (int threads : {33, 34}) fill<<<1, threads>>>(p);   //: 33, 34
    for (int t = 128; t <= 512; t *= 2) fill<<<1, t>>>(p);  //: 128, 256, 512
    for (int t = 480; t < 560; t += 32) fill<<<1, t>>>(p);  //: 480, 512, 544 may launch-bounds
    const std::vector<int> widths = {35, 36};
    for (int threads : widths) fill<<<1, threads>>>(p);     //: 35, 36
    for (size_t i = 0; i < widths.size(); ++i) fill<<<1, widths[i] * 2>>>(p);  //: 70, 72
    dim3 shapes[] = {dim3(8, 8), dim3(32, 32)};
    for (dim3 shape : shapes) fill<<<1, shape>>>(p);        //: 64, 1024 may launch-bounds
    fill<<<1, kSizes[version]>>>(p);                        //: 128, 1024 may launch-bounds
    for (int i = 1; i < 100000; ++i) fill<<<1, i % 64 + 1>>>(p);  //: ?
}

const cudaDeviceProp* current_properties();
struct Context { int device; cudaDeviceProp prop; };

void from_the_device(float* p, int n, const Context& context, int max_threads) {
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    printf("%s\n", device.name);
    fill<<<1, device.maxThreadsPerBlock>>>(p);              //: 1024 error launch-bounds
    fill<<<1, std::min(device.maxThreadsPerBlock, 256)>>>(p);  //: 256
    fill<<<1, device.warpSize * 4>>>(p);                    //: 128
    fill<<<1, device.major >= 9 ? 512 : 1024>>>(p);         //: 512
    fill<<<1, device.maxThreadsPerMultiProcessor / 8>>>(p); //: 256
    fill<<<1, std::min(n, current_properties()->maxThreadsPerBlock)>>>(p);  //: ?, 1024 may launch-bounds
    fill<<<1, context.prop.maxThreadsPerBlock>>>(p);        //: 1024 error launch-bounds
    int most;
    cudaDeviceGetAttribute(&most, cudaDevAttrMaxThreadsPerBlock, 0);
    fill<<<1, most>>>(p);                                   //: 1024 error launch-bounds
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, fill);
    fill<<<1, attributes.maxThreadsPerBlock>>>(p);          //: ?
    fill<<<1, std::min(1024, attributes.maxThreadsPerBlock)>>>(p);  //: ?
    fill<<<1, std::min(1024, max_threads)>>>(p);            //: ?
    if (device.major < 7 || device.totalGlobalMem < 1 << 30) exit(1);
    fill<<<1, dim3(64, 64)>>>(p);                           //: 4096 error threads
}

void in_a_handler(float* p, void (*work)()) {
    try {
        work();
    } catch (...) {
        fill<<<1, 77>>>(p);                                 //: 77
    }
}
