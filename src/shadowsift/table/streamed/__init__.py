"""Tables beyond one machine's memory, binned piece by piece.

A first pass fills a `Survey` of each group of columns, whose `Outline` holds their `Bins`. A second
pass writes the `Codes`. `files.streaming` does that for a file, and `partitions` for a Dask frame.
On a cluster, the workers do so for `blocks` of columns, and keep them.
"""
