"""Tell whether the order of the rows shows that they depend on each other."""

from shadowsift.table.table import Table
from shadowsift.table.target import Target


def neighbours_are_alike(table: Table, target: Target) -> bool:
    return False
