"""Selectors that judge columns by what a model does with and without them."""

from shadowsift.wrappers.elimination import RecursiveElimination
from shadowsift.wrappers.forward import ForwardSelection
from shadowsift.wrappers.permutation import PermutationImportance

__all__ = ["ForwardSelection", "PermutationImportance", "RecursiveElimination"]
