"""Selectors that judge columns without fitting a model."""

from shadowsift.filters.chi_square import ChiSquareFilter
from shadowsift.filters.correlation import CorrelationFilter
from shadowsift.filters.mrmr import MRMR
from shadowsift.filters.mutual_info import MutualInfoFilter
from shadowsift.filters.variance import VarianceFilter

__all__ = ["MRMR", "ChiSquareFilter", "CorrelationFilter", "MutualInfoFilter", "VarianceFilter"]
