"""A slice: some kernels, and only those declarations that they reach. It gives provisional figures."""
