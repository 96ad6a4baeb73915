"""Compiled loops of the linear shortcuts."""
