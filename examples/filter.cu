// The example of docs/walkthrough.md: a filter whose launch bounds make it spill.

constexpr int Taps = 32;

// Each thread filters one channel, and keeps its last samples in registers.
__global__ void __launch_bounds__(256, 8) filter(const float* in, float* out, int channels, int samples) {
    int channel = blockIdx.x * blockDim.x + threadIdx.x;
    if (channel >= channels) return;
    float window[Taps] = {};
#pragma unroll 1
    for (int t = 0; t < samples; ++t) {
#pragma unroll
        for (int i = Taps - 1; i > 0; --i) window[i] = window[i - 1];
        window[0] = in[t * channels + channel];
        float sum = 0;
#pragma unroll
        for (int i = 0; i < Taps; ++i) sum += window[i] * (1.0f / (i + 1));
        out[t * channels + channel] = sum;
    }
}

void run(const float* in, float* out, int channels, int samples) {
    filter<<<(channels + 255) / 256, 256>>>(in, out, channels, samples);
}
