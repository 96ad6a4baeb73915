"""Tables beyond one machine's memory: bin them piece by piece, and share work with a cluster.

A first pass fills a `Survey` of each group of columns, which gives their `Codebook`; a second pass
writes the codes. `files` does that on this machine, and `partitions` on Dask's workers.
"""
