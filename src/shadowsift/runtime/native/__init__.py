"""What compiled kernels share: compilation, their cache, and vector instructions."""
