"""All-relevant selection against shadow columns."""

from shadowsift.boruta.calibrated import CalibratedBoruta
from shadowsift.boruta.classic import Boruta
from shadowsift.boruta.greedy import GreedyBoruta

BorutaPy, GreedyBorutaPy = Boruta, GreedyBoruta

__all__ = ["Boruta", "BorutaPy", "CalibratedBoruta", "GreedyBoruta", "GreedyBorutaPy"]
