"""Gets kernels through the compiler when host code does not compile."""
