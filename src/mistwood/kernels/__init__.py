"""What Numba kernels are written with: compiling and caching, SIMD vectors, random numbers."""
