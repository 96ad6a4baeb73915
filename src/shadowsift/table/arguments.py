"""The forms in which data comes."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd
from narwhals.stable.v2.typing import IntoFrame, IntoSeries
from numpy.typing import ArrayLike
from scipy import sparse

from shadowsift.table.table import Table

TableLike: TypeAlias = ArrayLike | pd.DataFrame | IntoFrame | sparse.sparray | Table
Vector: TypeAlias = ArrayLike | pd.Series | IntoSeries  # a value for each row
ColumnChoice: TypeAlias = Hashable | Iterable[Hashable]  # by name or position, or as a mask
Matrix: TypeAlias = np.ndarray | sparse.csc_array  # numbers, as (rows, columns)
