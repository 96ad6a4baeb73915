"""Selectors that read the selection off a fitted model."""

from shadowsift.embedded.l1 import L1Selection
from shadowsift.embedded.stability import StabilitySelection
from shadowsift.embedded.tree import TreeImportance

__all__ = ["L1Selection", "StabilitySelection", "TreeImportance"]
