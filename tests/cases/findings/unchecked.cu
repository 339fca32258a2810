// A launch goes unchecked only if it is removed with host code that does not compile.
__global__ void fill(float* p) { p[0] = 1; }
#define FILL(p) fill<<<1, 2048>>>(p)
struct Tuner {};

void kept(float* p, Tuner tuner) {
    if (tuner + 1)  //: compile-error no operator
        fill<<<1, 32>>>(p);
}

void lost(float* p, Tuner tuner) {
    for (int i = tuner + 1; i < 4; ++i) {  //: compile-error no operator
        FILL(p);  //: not-checked held 2 launches
    }
    fill<<<1, 2048>>>(tuner);  //: compile-error no suitable conversion
}
