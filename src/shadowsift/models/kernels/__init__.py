"""Compiled loops over fitted trees."""
