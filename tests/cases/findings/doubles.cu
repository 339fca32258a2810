// arch: sm_86
#include <cmath>
#include <cstdio>

#define GAIN 1.7
constexpr double kDecay = 0.99;
__device__ float damped(float x) { return x * kDecay + 1; }  //: double-precision float(kDecay)

__global__ void dragged(float* y, const float* x, int n) {
    const float folded = 0.1;
    y[0] = 0.3 * x[0] + 1;          //: double-precision 0.3 is a double
    y[1] = pow(x[1], 3);            //: double-precision powf
    y[2] = x[2] * M_PI;             //: double-precision float(M_PI)
    y[3] = x[3] * GAIN;             //: double-precision float(GAIN)
    y[4] = sqrt(n) + x[4];          //: double-precision sqrtf
    y[5] = damped(x[5]);
    y[6] = x[6] * x[7] +
           1e-3 * x[8];             //: double-precision 1e-3f
    y[7] = folded * sinf(x[9]) + (float)M_PI * sqrt(x[10]);
    if (n == 3) printf("%f %f\n", x[11], 0.5);
}

__global__ void wanted(float* y, const float* x, int n) {
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += 0.3 * x[i];
    y[0] = sum;
}

template <class T> __global__ void scaled(T* y, const float* x) { y[0] = 0.3 * x[0]; }
template __global__ void scaled(double*, const float*);
