"""The fewest columns that predict as well as all."""

from shadowsift.minimal.selector import MinimalSet

__all__ = ["MinimalSet"]
