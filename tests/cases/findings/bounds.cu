// arch: sm_90a
#define RELEASE asm volatile("setmaxnreg.dec.sync.aligned.u32 40;")
__global__ void __launch_bounds__(32, 64) many_blocks(float* p) { p[0] = 1; }     //: bounds-ignored at most 32 blocks
__global__ void __launch_bounds__(1024, 3) many_threads(float* p) { p[0] = 1; }   //: bounds-ignored 2048 threads
__global__ void __launch_bounds__(4096, 1) wide(float* p) { p[0] = 1; }           //: bounds-ignored not 4096
__global__ void __maxnreg__(300) high(float* p) { p[0] = 1; }                     //: bounds-ignored at most 255
__global__ void __maxnreg__(8) low(float* p) { p[0] = 1; }                        //: bounds-ignored to 24 registers
__global__ void __launch_bounds__(384) unknown_at_entry(float* p) { RELEASE; }    //: bounds-ignored setmaxnreg
__global__ void __launch_bounds__(384, 1) known_at_entry(float* p) { RELEASE; }
__global__ void __launch_bounds__(1024, 2) kept(float* p) { p[0] = 1; }
__global__ void unbounded(float* p) { p[0] = 1; }
