"""The registry: each selection method, what it can do, and where every public name lives.

It imports nothing heavy, so that `shadowsift --help` loads neither scikit-learn nor Numba.
"""

import copyreg
from abc import ABCMeta
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from shadowsift.wording import join_words


class Method(NamedTuple):
    class_name: str
    meaning: str  # what a selection by it says, for a reader of the report
    score: str  # what `scores_` measures
    package: str
    on_bins: bool = False  # it can do without the values themselves, so a table may be streamed
    has_forest: bool = False  # its default `estimator` is `Forest()`
    is_compared: bool = False  # by default
    has_fair_curve: bool = False  # each fold finds its own columns for it
    score_has_units: bool = False  # those of each column, so that scores span many powers of ten
    score_without_target: str = ""
    further_tasks: tuple[str, ...] = ()  # beyond classification and regression
    takes_given: bool = False

    def suits(self, task: str, has_given: bool) -> bool:
        takes_task = task in ("classification", "regression", *self.further_tasks)
        return takes_task and (self.takes_given or not has_given)


_INFORMATION = "Mutual information with the target"
_SURVIVAL = ("survival",)
_boruta = partial(
    Method,
    score="Importance",
    package="boruta",
    on_bins=True,
    has_forest=True,
    further_tasks=_SURVIVAL,
)
_filter = partial(Method, package="filters", on_bins=True)
_wrapper, _embedded = partial(Method, package="wrappers"), partial(Method, package="embedded")

# By the short name that `--method`, `build_selector` and `compare` take.
METHODS = {
    "calibrated": _boruta(
        "CalibratedBoruta",
        "Each goes with the target, alone or with another column, more than chance explains.",
        is_compared=True,
        further_tasks=(*_SURVIVAL, "several targets"),
        takes_given=True,
    ),
    "greedy": _boruta(
        "GreedyBoruta",
        "Each confirmed column beat the shuffled columns in at least one round. This rule misses "
        "little, but usually lets a few chance columns in.",
        is_compared=True,
    ),
    "boruta": _boruta(
        "Boruta",
        "Each confirmed column beat the shuffled columns in significantly more than half of the "
        "rounds. A column that fits this sample by chance can do that too.",
    ),
    "minimal": Method(
        "MinimalSet",
        "These few columns predict about as well as any more; a dropped one may just repeat them.",
        "Gain in the held-out score when added",
        "minimal",
        on_bins=True,
        has_fair_curve=True,
        further_tasks=_SURVIVAL,
        takes_given=True,
        is_compared=True,
    ),
    "variance": _filter(
        "VarianceFilter",
        "Columns that hardly vary were dropped, without a look at the target.",
        "Variance",
        score_has_units=True,
    ),
    "mutual-info": _filter(
        "MutualInfoFilter",
        "Each column was judged alone, by how much it tells about the target.",
        _INFORMATION,
        is_compared=True,
    ),
    "chi2": _filter(
        "ChiSquareFilter",
        "Each column was tested alone for a link with the target.",
        "Chi-square statistic",
    ),
    "correlation": _filter(
        "CorrelationFilter",
        "Of columns that are strongly correlated, only one was kept.",
        _INFORMATION,
        score_without_target="Share of the rows that have a value",
    ),
    "mrmr": _filter(
        "MRMR",
        "Columns were picked for what they tell about the target that earlier picks do not.",
        _INFORMATION,
        is_compared=True,
    ),
    "rfe": _wrapper(
        "RecursiveElimination",
        "The weakest columns were removed in turn; a dropped one may just repeat a kept one.",
        "Importance in the last model that had the column",
    ),
    "forward": _wrapper(
        "ForwardSelection",
        "Columns were added while they helped; a dropped one may just repeat a kept one.",
        "Gain in the score when added, or last tried",
    ),
    "l1": _embedded(
        "L1Selection",
        "These are the columns that a sparse linear model needs.",
        "Size of the standardised coefficient",
        is_compared=True,
    ),
    "stability": _embedded(
        "StabilitySelection",
        "These columns were picked again and again on subsamples of the rows.",
        "Share of the resamples that keep the column",
    ),
    "tree": _embedded(
        "TreeImportance",
        "Columns were judged by how much a forest gains from splitting on them.",
        "Importance",
        on_bins=True,
        has_forest=True,
        is_compared=True,
        further_tasks=_SURVIVAL,
    ),
    "permutation": _wrapper(
        "PermutationImportance",
        "Shuffling a kept column makes a model worse on rows that it has not seen.",
        "Loss of held-out score when shuffled",
    ),
}
UNKNOWN = Method("", "", "Score", "")  # a selector of the user's, or of another library

PACKAGES = {method.class_name: method.package for method in METHODS.values()} | {
    "BorutaPy": "boruta",
    "GreedyBorutaPy": "boruta",
    "Forest": "trees",
    "Selection": "selection",
    "SelectionWarning": "selector",
    "compare": "evaluation",
    "recommend": "evaluation",
}
_SHORT_NAMES = {method.class_name: name for name, method in METHODS.items()}


def load(name: str) -> Any:
    """What `from shadowsift import` gives. Pickles name this function, so it must stay here."""
    return getattr(import_module(f"shadowsift.{PACKAGES[name]}"), name)


def is_public(kind: type) -> bool:
    return kind.__name__ in PACKAGES and load(kind.__name__) is kind


def short_name(kind: type) -> str:
    """That of a method; for any other class, its own name."""
    return _SHORT_NAMES.get(kind.__name__, kind.__name__)


def class_name(method: str) -> str:
    """The reverse of `short_name`."""
    return METHODS.get(method, UNKNOWN).class_name or method


def method_of(kind: type) -> Method:
    """A subclass can do what its method can."""
    names = (short_name(base) for base in kind.__mro__ if is_public(base))
    return next((METHODS[name] for name in names if name in METHODS), UNKNOWN)


def refusal(refuser: str, what: str) -> str:
    """The message for a further task, or for "given", with the methods that can take it."""
    able = [
        f"{method.class_name} (--method {name})"
        for name, method in METHODS.items()
        if (method.takes_given if what == "given" else what in method.further_tasks)
    ]
    lack = {"given": "adjust for given columns", "survival": "take a survival target"}
    message = f"{refuser} cannot {lack.get(what, f'take {what}')}. Use {join_words(able, 'or')}."
    if what == "several targets":
        message += " If they are a time and its event, give task='survival', or --event."
    return message


class PickledByPublicName(ABCMeta):
    """A pickle asks `load` for "Boruta", and so survives any move of the source.

    Changing `__module__` would do the same, but `inspect` finds a class's source by it.
    """

    def _name_in_pickle(cls) -> Any:
        return (load, (cls.__name__,)) if is_public(cls) else cls.__qualname__


copyreg.pickle(PickledByPublicName, PickledByPublicName._name_in_pickle)
