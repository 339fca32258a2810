"""NVIDIA's run-time compiler, which most Python libraries use in place of nvcc."""
