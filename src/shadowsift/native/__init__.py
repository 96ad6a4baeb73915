"""What compiled kernels share: compilation, vectors, random numbers and threads."""
