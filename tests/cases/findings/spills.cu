// set: budgets = [{kernel = "budgeted", max_spill_bytes = 0}]
__device__ __forceinline__ void relax(float* cells, int steps) {
    float v[40];
#pragma unroll
    for (int i = 0; i < 40; ++i) v[i] = cells[threadIdx.x * 40 + i];  // warpgauge: ignore[uncoalesced-access]
#pragma unroll 1
    for (int s = 0; s < steps; ++s) {
#pragma unroll
        for (int i = 0; i < 40; ++i) v[i] = fmaf(v[i], 0.5f, v[(i + 1) % 40]);
    }
#pragma unroll
    for (int i = 0; i < 40; ++i) cells[threadIdx.x * 40 + i] = v[i];  // warpgauge: ignore[uncoalesced-access]
}

__global__ void __maxnreg__(24) capped(float* p, int n) { relax(p, n); }    //: register-spill __maxnreg__(24) allows 24
__global__ void __maxnreg__(32) budgeted(float* p, int n) { relax(p, n); }  //: over-budget max_spill_bytes //: register-spill
__global__ void uncapped(float* p, int n) { relax(p, n); }
