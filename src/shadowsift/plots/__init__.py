"""Pictures of a selection and of a comparison."""

from shadowsift.plots.comparison import plot_comparison
from shadowsift.plots.selectors import plot_selector

__all__ = ["plot_comparison", "plot_selector"]
