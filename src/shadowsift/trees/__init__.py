"""A forest that yields importances only, on binned columns."""

from shadowsift.trees.forest import Forest

__all__ = ["Forest"]
