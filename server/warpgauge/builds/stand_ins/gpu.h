// Forced into a build's probe for the GPU, which then finds the one that warpgauge names. C and C++.
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline int warpgauge_capability(int wants_major) {
  char record[4096];
  snprintf(record, sizeof record, "%s/gpu", getenv("WARPGAUGE_RECORDS"));
  // CMake always asks, whether or not the project uses the answer.
  FILE *asked = strstr(__BASE_FILE__, "CMakeCUDACompilerABI") ? NULL : fopen(record, "w");
  if (asked) fclose(asked);
  return atoi(wants_major ? getenv("WARPGAUGE_GPU") : strchr(getenv("WARPGAUGE_GPU"), '.') + 1);
}

static inline cudaError_t warpgauge_answer(int *value, int answer) { return *value = answer, cudaSuccess; }

static inline cudaError_t warpgauge_properties(struct cudaDeviceProp *properties) {
  memset(properties, 0, sizeof *properties);
  strncpy(properties->name, getenv("WARPGAUGE_GPU_NAME"), sizeof properties->name - 1);
  properties->major = warpgauge_capability(1);
  properties->minor = warpgauge_capability(0);
  properties->warpSize = 32;
  properties->maxThreadsPerBlock = 1024;
  return cudaSuccess;
}

static inline cudaError_t warpgauge_attribute(int *value, enum cudaDeviceAttr attribute) {
  int is_major = attribute == cudaDevAttrComputeCapabilityMajor;
  if (!is_major && attribute != cudaDevAttrComputeCapabilityMinor) return cudaErrorInvalidValue;
  return warpgauge_answer(value, warpgauge_capability(is_major));
}

#undef cudaGetDeviceProperties
#define cudaGetDeviceCount(count) warpgauge_answer(count, 1)
#define cudaGetDevice(device) warpgauge_answer(device, 0)
#define cudaSetDevice(device) cudaSuccess
#define cudaGetDeviceProperties(properties, device) warpgauge_properties(properties)
#define cudaDeviceGetAttribute(value, attribute, device) warpgauge_attribute(value, attribute)
