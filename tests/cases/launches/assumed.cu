__global__ void __launch_bounds__(512) fill(float* p) { p[0] = 1; }

// warpgauge: assume(block = 16x8)  //: 128
__global__ void launched_elsewhere(float* p) { p[0] = 2; }

// warpgauge: assume(block = 96)
__global__ void launched_here(float* p) { p[0] = 3; }

int read_size();

// warpgauge: assume(n = 1..4096)
void by_function(float* p, int n, int other) {
    fill<<<1, n>>>(p);                      //: 1, 4096 may threads
    fill<<<n, 256>>>(p);                    //: 256
    fill<<<1, other>>>(p);                  //: ?
    launched_here<<<1, other>>>(p);         //: 96
    launched_here<<<1, 64>>>(p);            //: 64
}

void by_launch(float* p, int n, dim3 block) {
    // warpgauge: assume(block = 128 | dim3(32, 32))
    fill<<<1, block>>>(p);                  //: 128, 1024 may launch-bounds
    fill<<<1, block>>>(p);                  //: ?
    fill<<<1, n * 2>>>(p);  /* warpgauge: assume(n = 100) */  //: 200
    const int rows = read_size();
    // warpgauge: assume(rows = 1..100000)
    fill<<<dim3(1, rows),                   //: 32, 32 may grid-dimension
           32>>>(p);
}
