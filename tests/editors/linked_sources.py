"""A kernel with code from its own file and from a header, both inlined."""

HEADER = """\
#pragma once
__device__ inline float wave(float x) {
    return __sinf(x);
}
"""

KERNEL = """\
#include "wave.cuh"
__device__ inline float root(float x) {
    return rsqrtf(x);
}
__global__ void mix(float *out) {
    float first = wave(out[0]);
    float second = root(out[1]);
    out[2] = first * second;
}
"""

WIDE_SIGNATURE = (
    "mix(float *out, const float *__restrict__ first_input, const float *__restrict__ second_input)"
)
