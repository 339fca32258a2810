// Each launch starts from a size that would fail, and none may be called a failure.
#include <cstdio>

__global__ void fill(float* p) { p[0] = 1; }
void adjust(int& threads);
void adjust(dim3* block);
void adjust(cudaLaunchConfig_t& config);
int configured = 2048;

void changed(float* p, int n, void (*chosen)(float*)) {
    fill<<<1, n>>>(p);                                  //: ?
    fill<<<1, configured>>>(p);                         //: ?
    int reassigned = 2048;
    reassigned = 256;
    fill<<<1, reassigned>>>(p);                         //: 256
    int sometimes = 2048;
    if (n > 3) sometimes = 256;
    if (n > 3) fill<<<1, sometimes>>>(p);               //: 256
    int halved = 2048;
    while (halved > n) halved /= 2;
    fill<<<1, halved>>>(p);                             //: ?
    int referred = 2048;
    adjust(referred);
    fill<<<1, referred>>>(p);                           //: ?
    dim3 block(64, 64);
    adjust(&block);
    fill<<<1, block>>>(p);                              //: ?
    int read = 0, grid = 0;
    scanf("%d", &read);
    fill<<<1, read>>>(p);                               //: ?
    int best = 0;
    cudaOccupancyMaxPotentialBlockSize(&grid, &best, fill);
    fill<<<grid, best>>>(p);                            //: ?
    int captured = 2048;
    [&] { captured = n; }();
    fill<<<1, captured>>>(p);                           //: ?
    volatile int shifting = 2048;
    fill<<<1, shifting>>>(p);                           //: ?
    cudaLaunchConfig_t config = {};
    adjust(config);
    cudaLaunchKernelEx(&config, fill, p);               //: ?
    chosen<<<1, 32>>>(p);
}

static void clamped(float* p, int threads) {
    if (threads > 1024) return;
    fill<<<1, threads>>>(p);                            //: 512
}
template <int N> void too_wide(float* p) { fill<<<1, N>>>(p); }
template <int N> void at_most_1024(float* p) {
    if constexpr (N <= 1024) fill<<<1, N>>>(p);         //: 128
    if (N <= 1024) fill<<<1, N>>>(p);                   //: 128
}
template <int N> void never_instantiated(float* p) { fill<<<1, 2048>>>(p); }

void dead(float* p) {
#if 0
    fill<<<1, 2048>>>(p);
#endif
    // fill<<<1, 2048>>>(p);
    if (false) fill<<<1, 2048>>>(p);
    bool wide = false;
    if (wide) too_wide<2048>(p);
    at_most_1024<128>(p);
    at_most_1024<4096>(p);
    clamped(p, 512);
    clamped(p, 2048);
    return;
    fill<<<1, 2048>>>(p);
}
