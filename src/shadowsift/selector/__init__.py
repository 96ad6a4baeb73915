"""What all selectors share: their base class, and the warning that they give."""

from shadowsift.selector.base import SelectionWarning, Selector

__all__ = ["SelectionWarning", "Selector"]
