"""A forest that yields importances only, on binned columns."""

from shadowsift.forest.forest import Forest

__all__ = ["Forest"]
