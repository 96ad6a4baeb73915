"""Seeded tables whose relevant columns are known."""

from shadowsift.datasets.drivers import make_drivers

__all__ = ["make_drivers"]
