"""Numba kernels on arrays: one tree layout, one descent, and a grower per learner."""
