"""Compiled loops that measure and bin columns."""
