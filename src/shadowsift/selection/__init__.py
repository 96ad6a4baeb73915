"""What a fit found, as plain data, and the forms in which that is stored."""

from shadowsift.selection.result import Selection

__all__ = ["Selection"]
