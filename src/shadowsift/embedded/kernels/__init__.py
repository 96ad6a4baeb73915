"""Compiled loops of the lasso."""
