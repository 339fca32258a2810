"""Gets kernels through the compiler when host code, or another kernel, does not compile."""
