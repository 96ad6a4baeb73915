"""Any input as one typed, validated table, and column selection on the way out."""

from shadowsift.table.convert import as_table
from shadowsift.table.output import take_columns, take_rows
from shadowsift.table.table import Table
from shadowsift.table.target import Classes, Quantity, Target, as_target, infer_task

__all__ = [
    "Classes",
    "Quantity",
    "Table",
    "Target",
    "as_table",
    "as_target",
    "infer_task",
    "take_columns",
    "take_rows",
]
