// These functions cannot be inlined into their callers; their own constants are still known.
#include <cstdarg>

__global__ void fill(float* p) { p[0] = 1; }

void split(float* p, int n) {
    if (n > 1) split(p, n / 2), split(p + n / 2, n / 2);
    fill<<<n, 2048>>>(p);                               //: 2048 error threads
}

void fill_each(int count, ...) {
    va_list arrays;
    va_start(arrays, count);
    while (count--) fill<<<1, 64>>>(va_arg(arrays, float*));  //: 64
    va_end(arrays);
}

void run(float* p) { fill_each(1, p); }
