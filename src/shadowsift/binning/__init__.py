"""Columns as one-byte codes."""

from shadowsift.binning.binned import GAP, MAX_BINS, BinnedTable, bin_table

__all__ = ["GAP", "MAX_BINS", "BinnedTable", "bin_table"]
