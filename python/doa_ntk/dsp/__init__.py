"""The per-frame path, compiled by Numba. Kernels allocate nothing: their Python wrappers pass the memory in."""
