"""Numba kernels of the first pass."""
