"""Which columns of a table matter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shadowsift import methods
from shadowsift.version import __version__ as __version__

# Names load on first use, so that `shadowsift --help` imports neither scikit-learn nor Numba.
if TYPE_CHECKING:
    from shadowsift import datasets as datasets
    from shadowsift.boruta import *
    from shadowsift.embedded import *
    from shadowsift.evaluation import compare as compare
    from shadowsift.evaluation import recommend as recommend
    from shadowsift.filters import *
    from shadowsift.minimal import *
    from shadowsift.selection import *
    from shadowsift.selector import SelectionWarning as SelectionWarning
    from shadowsift.trees import *
    from shadowsift.wrappers import *
else:
    __all__ = sorted([*methods.PACKAGES, "datasets"])


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("shadowsift.datasets")
    if name in methods.PACKAGES:
        return methods.load(name)
    raise AttributeError(f"module 'shadowsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*methods.PACKAGES, "datasets", "__version__"]
