"""What runs in the worker process, which alone opens the GPU."""
