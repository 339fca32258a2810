// A statement that does not compile is set aside, and might have changed any variable.
__global__ void fill(float* p) { p[0] = 1; }
struct Tuner {};

void run(float* p, Tuner tuner) {
    int threads = 2048;
    const int fixed = 128;
    const dim3 block(fixed, 2);
    threads = tuner + 1;
    const int copied = threads;
    fill<<<1, threads>>>(p);    //: ?
    fill<<<1, copied>>>(p);     //: ?
    fill<<<1, block>>>(p);      //: 256
    fill<<<1, 2048>>>(p);       //: 2048 warning threads
}
