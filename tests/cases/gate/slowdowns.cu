// BREAK=1 puts the array into local memory, 2 adds doubles, and 3 loses the 128-bit loads.
__global__ void k(float4 *__restrict__ o, const float4 *__restrict__ in, int n) {
  float acc[64] = {};
  for (int s = 0; s < n; ++s) {
#if BREAK == 1
#pragma unroll 1
#else
#pragma unroll
#endif
    for (int i = 0; i < 64; i += 4) {
#if BREAK == 3
      const float *f = (const float *)in + 4 * (s * 4096 + i * 64 + threadIdx.x);
      float4 v = {f[0], f[1], f[2], f[3]};
#else
      float4 v = in[s * 4096 + i * 64 + threadIdx.x];
#endif
#if BREAK == 2
      acc[i] += 0.1 * v.x;
#else
      acc[i] += 0.1f * v.x;
#endif
      acc[i + 1] += v.y; acc[i + 2] += v.z; acc[i + 3] += v.w;
    }
  }
#pragma unroll
  for (int i = 0; i < 64; i += 4) o[i * 64 + threadIdx.x] = {acc[i], acc[i + 1], acc[i + 2], acc[i + 3]};
}
void run(float4 *o, float4 *in, int n) { k<<<1024, 256>>>(o, in, n); }
