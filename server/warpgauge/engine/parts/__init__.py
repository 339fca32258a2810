"""A Python or OpenCL file is analysed in parts: one for each text, and each of Triton's variants."""
