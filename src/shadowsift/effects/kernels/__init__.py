"""Compiled loops over the cells of one column."""
