// A name that is not defined may do anything to what it is given, and nothing to the rest.
__global__ void fill(float* p) { p[0] = 1; }

void run(float* p) {
    int given = 2048, kept = 2048;
    choose_thraeds(given);
    fill<<<1, given>>>(p);      //: ?
    fill<<<1, kept>>>(p);       //: 2048 error threads
}
