#include <cuda_fp16.h>
#define WIDTH (4 * 6 + 1)
#define AT(i) hidden[i]
constexpr int DEPTH = 3;
struct Hit { float t; int id; char tag; };
template <typename T, int N> struct Stack {
    T items[N];
    int top = 0;
    __device__ void push(T value) {
        items[top++] = value;                           //: local-array todo takes 164 bytes
    }
};

__global__ void one_after_the_other(float* p, const int* ix, int n) {
    float r = 0;
    {
        float small[16];
        for (int i = 0; i < n; ++i) small[ix[i]] = p[i];        //: local-array small takes 64 bytes
        r += small[ix[n]];
    }
    {
        Hit big[WIDTH];
        for (int i = 0; i < n; ++i) big[ix[i + 64]].t = r;      //: local-array big takes 300 bytes
        r += big[ix[n + 1]].t;
    }
    p[threadIdx.x] = r;
}

__global__ void side_by_side(float* p, const int* ix) {
    char flags[WIDTH] = {}, more[9] = {};
    __align__(16) half grid[DEPTH][WIDTH] = {};
    flags[ix[0]] = 1;                                   //: local-array flags takes 25 bytes
    more[ix[5]] = 1;                                    //: local-array more takes 9 bytes
    grid[ix[1]][ix[2]] = flags[ix[3]] + more[ix[6]];    //: local-array grid takes 150 bytes
    p[0] = grid[ix[4]][2];
}

__global__ void of_one_size(float* p, const int* ix) {
    float from[32], to[32] = {};
    for (int i = 0; i < 32; ++i) from[i] = p[i];
    to[ix[0]] = from[ix[1]];    //: local-array to takes 128 bytes //: local-array from takes 128 bytes
    p[0] = to[3] + to[20];
}

__global__ void in_a_member(int* p, int n) {
    Stack<int, 40> todo;
    for (int i = 0; i < n; ++i) if (p[i]) todo.push(p[i]);
    p[0] = todo.items[1];
}

__global__ void through_a_pointer(float* p, int at) {
    float rows[WIDTH * 4] = {};
    float* second = rows + WIDTH;
    p[1] = 2 *
        second[at]++;                                   //: local-array rows takes 400 bytes
    p[0] = rows[WIDTH + 3];
}

__global__ void through_a_macro(float* p, int at) {
    float hidden[WIDTH * 3] = {};
    AT(at) = 1;                                         //: local-array hidden takes 300 bytes
    p[0] = AT(at + 1);
}

__global__ void through_a_lambda(float* p, int at) {
    double cells[WIDTH] = {};
    auto set = [&](double* where, int i) {
        where[i] = 1;                                   //: local-array cells takes 200 bytes
    };
    set(cells, at);
    p[0] = cells[4];
}

__device__ __noinline__ void mark(const int* ix, short* seen) {
    seen[ix[0]] = 1;    //: local-array wide takes 100 bytes //: local-array narrow takes 22 bytes
}
__device__ void pass_on(short* given, const int* ix) { mark(ix, given); }
__global__ void calls_with_one(int* p) {
    short wide[WIDTH * 2] = {};
    pass_on(wide, p);
    p[0] = wide[3];
}
__global__ void calls_with_another(int* p) {
    short narrow[11] = {};
    mark(p, narrow);
    p[0] = narrow[3];
}

template <int N> __device__ float median(const float* p, int at) {
    float sorted[N];
    for (int i = 0; i < N; ++i) sorted[i] = p[i];
    return sorted[at];                                  //: local-array in blur, sharpen (392 bytes).
}
__global__ void erode(float* p, int at) { p[0] = median<99>(p, at); }
__global__ void blur(float* p, int at) { p[1] = median<99>(p, at); }
__global__ void sharpen(float* p, int at) { p[2] = median<98>(p, at); }
