// OpenCL C's types and built-in functions in terms of CUDA's, for NVRTC. It has no images, pipes or half.
// Only the figures of the code matter: it is never run. source/opencl.py rewrites what macros cannot.
#pragma once

#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define cl_khr_fp64 1
#define __kernel extern "C" __global__
#define __global
#define __local
#define __private
#define __constant const
#define restrict __restrict__
#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))
#define work_group_size_hint(...) unused
#define vec_type_hint(...) unused

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define HUGE_VALF INFINITY
#define FLT_MAX 3.402823466e+38f
#define MAXFLOAT FLT_MAX
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.220446049250313e-16
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define M_PI 3.141592653589793
#define M_PI_F 3.14159274f
#define M_E_F 2.71828175f
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define WG_AXIS(of) (axis == 0 ? of.x : axis == 1 ? of.y : of.z)
inline size_t get_local_id(uint axis) { return WG_AXIS(threadIdx); }
inline size_t get_local_size(uint axis) { return WG_AXIS(blockDim); }
inline size_t get_group_id(uint axis) { return WG_AXIS(blockIdx); }
inline size_t get_num_groups(uint axis) { return WG_AXIS(gridDim); }
inline size_t get_global_id(uint axis) { return get_group_id(axis) * get_local_size(axis) + get_local_id(axis); }
inline size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }
inline size_t get_global_offset(uint) { return 0; }
inline uint get_work_dim() { return 3; }
inline void barrier(int) { __syncthreads(); }
inline void mem_fence(int) { __threadfence_block(); }
#define work_group_barrier barrier
#define read_mem_fence mem_fence
#define write_mem_fence mem_fence

namespace wg {

template <class T, int N> struct lanes;
template <class T> struct lanes<T, 2> { T x, y; };
template <class T> struct lanes<T, 3> { T x, y, z, w; };
template <class T> struct lanes<T, 4> { T x, y, z, w; };
template <class T, int N> struct lanes { T x, y, z, w, rest[N - 4]; };

#define WG_EACH(count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

template <class T, int N> struct alignas(sizeof(lanes<T, N>) < 16 ? sizeof(lanes<T, N>) : 16) vec : lanes<T, N> {
    using lane = T;
    vec() = default;
    vec(T all) { WG_EACH(N)(*this)[i] = all; }
    template <class A, class B, class... More> vec(A a, B b, More... more) { put(0, a, b, more...); }
    T& operator[](int i) { return (&this->x)[i]; }
    const T& operator[](int i) const { return (&this->x)[i]; }
    template <int... At> const vec<T, sizeof...(At)> lanes_() const { return {(*this)[At]...}; }
    auto lo_() const { return half_(0, 1); }
    auto hi_() const { return half_(N / 2, 1); }
    auto even_() const { return half_(0, 2); }
    auto odd_() const { return half_(1, 2); }

  private:
    void put(int) {}
    template <class A, class... More> void put(int at, A one, More... more) {
        (*this)[at] = one;
        put(at + 1, more...);
    }
    template <int M, class... More> void put(int at, vec<T, M> some, More... more) {
        WG_EACH(M)(*this)[at + i] = some[i];
        put(at + M, more...);
    }
    auto half_(int first, int step) const {
        if constexpr (N == 2) {
            return (*this)[first];
        } else {
            vec<T, (N + 1) / 2> half;
            WG_EACH((N + 1) / 2) half[i] = (*this)[first + i * step];
            return half;
        }
    }
};

#define WG_V template <class T, int N>
#define WG_VEC vec<T, N>
#define WG_LANE typename WG_VEC::lane
#define WG_MAP(type, value) { vec<type, N> r; WG_EACH(N) r[i] = value; return r; }
#define WG_TWO(name, type, value) \
    WG_V vec<type, N> name(WG_VEC a, WG_VEC b) WG_MAP(type, value) \
    WG_V vec<type, N> name(WG_VEC a, WG_LANE b) { return name(a, WG_VEC(b)); } \
    WG_V vec<type, N> name(WG_LANE a, WG_VEC b) { return name(WG_VEC(a), b); }
#define WG_SIGN(sign) \
    WG_TWO(operator sign, T, a[i] sign b[i]) \
    template <class T, int N, class B> WG_VEC& operator sign##=(WG_VEC& a, B b) { return a = a sign b; }
#define WG_TEST(sign) WG_TWO(operator sign, int, -(a[i] sign b[i]))
WG_SIGN(+) WG_SIGN(-) WG_SIGN(*) WG_SIGN(/) WG_SIGN(%) WG_SIGN(&) WG_SIGN(|) WG_SIGN(^) WG_SIGN(<<) WG_SIGN(>>)
WG_TEST(<) WG_TEST(>) WG_TEST(<=) WG_TEST(>=) WG_TEST(==) WG_TEST(!=) WG_TEST(&&) WG_TEST(||)
WG_V WG_VEC operator-(WG_VEC a) WG_MAP(T, -a[i])
WG_V WG_VEC operator~(WG_VEC a) WG_MAP(T, ~a[i])

#define WG_MATH(name) WG_V WG_VEC name(WG_VEC a) WG_MAP(T, ::name(a[i]))
#define WG_MATH2(name) WG_TWO(name, T, ::name(a[i], b[i]))
WG_MATH(sqrt) WG_MATH(rsqrt) WG_MATH(exp) WG_MATH(exp2) WG_MATH(log) WG_MATH(log2) WG_MATH(log10) WG_MATH(sin)
WG_MATH(cos) WG_MATH(tan) WG_MATH(tanh) WG_MATH(erf) WG_MATH(fabs) WG_MATH(abs) WG_MATH(floor) WG_MATH(ceil)
WG_MATH(round) WG_MATH(rint) WG_MATH(trunc) WG_MATH(asin) WG_MATH(acos) WG_MATH(atan)
WG_MATH2(min) WG_MATH2(max) WG_MATH2(fmin) WG_MATH2(fmax) WG_MATH2(pow) WG_MATH2(fmod) WG_MATH2(atan2)
WG_V WG_VEC fma(WG_VEC a, WG_VEC b, WG_VEC c) WG_MAP(T, ::fma(a[i], b[i], c[i]))
WG_V WG_VEC select(WG_VEC a, WG_VEC b, vec<int, N> c) WG_MAP(T, c[i] < 0 ? b[i] : a[i])
WG_V T dot(WG_VEC a, WG_VEC b) { T sum = a[0] * b[0]; WG_EACH(N - 1) sum += a[i + 1] * b[i + 1]; return sum; }
WG_V int any(WG_VEC a) { T bits = 0; WG_EACH(N) bits |= a[i]; return bits < 0; }
WG_V int all(WG_VEC a) { return !any(~a); }
WG_V WG_VEC cross(WG_VEC a, WG_VEC b) WG_MAP(T, i == 3 ? 0 : a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])

template <class To, class From> To same_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }

}  // namespace wg

#define WG_FAST(name, fast) \
    inline float native_##name(float a) { return fast; } \
    WG_V wg::WG_VEC native_##name(wg::WG_VEC a) { wg::WG_VEC r; WG_EACH(N) r[i] = native_##name(a[i]); return r; } \
    template <class T> T half_##name(T a) { return native_##name(a); }
WG_FAST(sin, __sinf(a)) WG_FAST(cos, __cosf(a)) WG_FAST(tan, __tanf(a)) WG_FAST(exp, __expf(a)) WG_FAST(exp2, exp2f(a))
WG_FAST(log, __logf(a)) WG_FAST(log2, __log2f(a)) WG_FAST(sqrt, sqrtf(a)) WG_FAST(rsqrt, rsqrtf(a)) WG_FAST(recip, 1 / a)

#define WG_ANY2 template <class A, class B> auto
#define WG_ANY3 template <class A, class B, class C> auto
WG_ANY2 native_divide(A a, B b) { return a / b; }
WG_ANY2 powr(A a, B b) { return pow(a, b); }
WG_ANY2 pown(A a, B b) { return pow(a, A(b)); }
WG_ANY2 mul24(A a, B b) { return a * b; }
WG_ANY2 step(A edge, B a) { return a < edge ? B(0) : B(1); }
WG_ANY2 rotate(A a, B bits) { return (a << bits) | (a >> (32 - bits)); }
WG_ANY3 mad(A a, B b, C c) { return a * b + c; }
WG_ANY3 mad24(A a, B b, C c) { return a * b + c; }
WG_ANY3 mix(A a, B b, C share) { return a + (b - a) * share; }
WG_ANY3 clamp(A a, B low, C high) { return min(max(a, A(low)), A(high)); }
WG_ANY3 bitselect(A a, B b, C bits) { return (a & ~bits) | (b & bits); }
template <class A> A select(A a, A b, long which) { return which ? b : a; }
template <class A> A sign(A a) { return A(a > 0) - A(a < 0); }
inline float dot(float a, float b) { return a * b; }
template <class A> auto length(A a) { return sqrt(dot(a, a)); }
template <class A> auto distance(A a, A b) { return length(a - b); }
template <class A> A normalize(A a) { return a * rsqrt(dot(a, a)); }
inline float native_powr(float a, float b) { return __powf(a, b); }
inline uint mul_hi(uint a, uint b) { return __umulhi(a, b); }
inline int clz(uint a) { return __clz(a); }
inline int popcount(uint a) { return __popc(a); }
#define fast_length length
#define fast_distance distance
#define fast_normalize normalize

#define WG_ATOMIC(name, cuda, ...) \
    template <class T, class... B> T atomic_##name(volatile T* p, B... b) { return cuda((T*)p, T(b)... __VA_ARGS__); } \
    template <class T, class... B> T atom_##name(volatile T* p, B... b) { return atomic_##name(p, b...); }
WG_ATOMIC(add, atomicAdd) WG_ATOMIC(sub, atomicSub) WG_ATOMIC(min, atomicMin) WG_ATOMIC(max, atomicMax)
WG_ATOMIC(and, atomicAnd) WG_ATOMIC(or, atomicOr) WG_ATOMIC(xor, atomicXor) WG_ATOMIC(xchg, atomicExch)
WG_ATOMIC(cmpxchg, atomicCAS) WG_ATOMIC(inc, atomicAdd, , T(1)) WG_ATOMIC(dec, atomicSub, , T(1))

#define WG_CONVERT(name, type, N) \
    template <class T> wg::vec<type, N> name(wg::vec<T, N> a) { wg::vec<type, N> r; WG_EACH(N) r[i] = a[i]; return r; }
#define WG_WIDTH(type, N) \
    typedef wg::vec<type, N> wg_##type##N; \
    WG_CONVERT(convert_##type##N, type, N) WG_CONVERT(convert_##type##N##_sat, type, N) \
    template <class T> wg_##type##N as_##type##N(T a) { return wg::same_bits<wg_##type##N>(a); }
#define WG_TYPE(type) \
    template <class T> type convert_##type(T a) { return a; } \
    template <class T> type convert_##type##_sat(T a) { return a; } \
    template <class T> type as_##type(T a) { return wg::same_bits<type>(a); } \
    WG_WIDTH(type, 2) WG_WIDTH(type, 3) WG_WIDTH(type, 4) WG_WIDTH(type, 8) WG_WIDTH(type, 16)
WG_TYPE(char) WG_TYPE(uchar) WG_TYPE(short) WG_TYPE(ushort) WG_TYPE(int) WG_TYPE(uint) WG_TYPE(long) WG_TYPE(ulong)
WG_TYPE(float) WG_TYPE(double)

#define WG_MOVES(N) \
    template <class T> wg::vec<T, N> vload##N(size_t at, const T* p) { wg::vec<T, N> r; WG_EACH(N) r[i] = p[at * N + i]; return r; } \
    template <class T> void vstore##N(wg::vec<T, N> a, size_t at, T* p) { WG_EACH(N) p[at * N + i] = a[i]; }
WG_MOVES(2) WG_MOVES(3) WG_MOVES(4) WG_MOVES(8) WG_MOVES(16)
