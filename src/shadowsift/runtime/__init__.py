"""The machine: compilation, the executor of threads and Dask, progress, limits and the shell."""
