"""Any input as one typed, validated table, and column selection on the way out."""

from shadowsift.table.binned import BinnedTable
from shadowsift.table.binning import bin_table
from shadowsift.table.convert import as_table
from shadowsift.table.output import take_columns, take_rows
from shadowsift.table.reading import as_target, infer_task
from shadowsift.table.rows import Rows
from shadowsift.table.several import Several
from shadowsift.table.survival import Survival
from shadowsift.table.table import ColumnChoice, Matrix, ModelData, RowValues, Table, TableLike
from shadowsift.table.target import Classes, Quantity, Target
