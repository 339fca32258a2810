// Asks the toolkit's cuda_occupancy.h: a question on each line in, blocks per SM (or -1) out.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes kernel;
    size_t dynamic_bytes;
    int opt_in, block, carveout;
    while (std::cin >> device.computeMajor >> device.computeMinor >> device.maxThreadsPerMultiprocessor >>
           device.regsPerBlock >> device.regsPerMultiprocessor >> device.sharedMemPerMultiprocessor >>
           device.sharedMemPerBlockOptin >> device.reservedSharedMemPerBlock >> kernel.numRegs >>
           kernel.sharedSizeBytes >> dynamic_bytes >> kernel.numBlockBarriers >> opt_in >> block >> carveout) {
        device.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
        device.warpSize = 32;
        device.numSms = 1;
        device.sharedMemPerBlock = 48 * 1024;
        kernel.shmemLimitConfig = opt_in ? FUNC_SHMEM_LIMIT_OPTIN : FUNC_SHMEM_LIMIT_DEFAULT;
        kernel.maxDynamicSharedSizeBytes = opt_in ? device.sharedMemPerBlockOptin - kernel.sharedSizeBytes : 0;
        cudaOccDeviceState state;
        state.carveoutConfig = carveout;
        cudaOccResult result;
        auto error = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block, dynamic_bytes);
        std::cout << (error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1) << "\n";
    }
}
