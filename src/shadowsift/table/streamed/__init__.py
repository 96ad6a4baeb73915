"""Tables beyond one machine's memory, binned piece by piece.

A first pass fills a `Survey` of each group of columns, whose `Outline` holds their `Bins`. A second
pass writes the `Codes`. `files.streaming` does that here, and `partitions` on Dask's workers.
"""
