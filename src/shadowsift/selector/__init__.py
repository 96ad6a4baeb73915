"""What all selectors share: the base class and the cut-off policies."""

from shadowsift.selector.base import SelectionWarning, Selector

__all__ = ["SelectionWarning", "Selector"]
