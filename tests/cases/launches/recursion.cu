// A function that calls itself cannot be inlined into its callers; its constants are still known.
__global__ void fill(float* p) { p[0] = 1; }

void split(float* p, int n) {
    if (n > 1) split(p, n / 2), split(p + n / 2, n / 2);
    fill<<<n, 2048>>>(p);                               //: 2048 error threads
}
