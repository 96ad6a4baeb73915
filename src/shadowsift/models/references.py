"""Settings that refer to columns: read once against the table, and written anew for each input.

An input may hold some of the columns, in any order and beside their shadows. Its `origins` give
the table's column behind each of its own, and whatever holds for that column holds for it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from shadowsift.estimator.cloning import parts, settings_of
from shadowsift.models import pipelines
from shadowsift.models.families import grids_of, is_sampler, library_of, steps_of
from shadowsift.table import ColumnChoice
from shadowsift.table.choices import find_columns

_CATEGORY_LISTS = (
    *("categorical_features", "cat_features", "categorical_feature", "cat_feature"),
    *("categorical_column", "cat_column"),
)
_TYPES = "feature_types"  # XGBoost's, in which "c" is a category
CATEGORIES = (*_CATEGORY_LISTS, _TYPES)
_SETS = (*_CATEGORY_LISTS, "text_features", "ignored_features")
_GROUPS = ("interaction_cst", "interaction_constraints")
MONOTONE = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
# The settings with a value for each column, and the value of a column that they leave out.
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(MONOTONE, 0),
    **dict.fromkeys(("feature_weights", "feature_contri", "feature_contrib"), 1),
    **dict.fromkeys(("feature_penalty", "fc", "fp"), 1),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), 0),
    **dict.fromkeys(("first_feature_use_penalties", "per_object_feature_penalties"), 0),
    _TYPES: "q",
    "max_bin_by_feature": 255,
}
# These refer to columns in a file, or in a language of their own.
_UNMOVABLE = (
    *("forcedsplits_filename", "forced_splits_filename", "forced_splits_file", "forced_splits"),
    *("fs", "forcedbins_filename", "per_float_feature_quantization", "per_feature_ctr"),
    "input_borders",
)
_NAMES = {*_SETS, *_GROUPS, *_NEUTRAL, *_UNMOVABLE}
_LIGHTGBM_ONLY = ("mc", "fc", "fp", "fs")  # elsewhere such short names mean other things
_NAME_NO_COLUMN = ("", "auto", "from_dtype", "pairwise", "no_interactions")


@dataclass(frozen=True)
class Reference:
    part: int  # the place of its owner among the model's `parts`
    name: str
    by_column: np.ndarray  # a value for each column; for a set a mask, and for groups several

    @property
    def columns(self) -> np.ndarray:
        return np.flatnonzero(self.by_column == "c" if self.name == _TYPES else self.by_column)

    def written(self, origins: np.ndarray, library: str) -> Any:
        values = self.by_column[..., origins]
        if self.name in _SETS:
            return np.flatnonzero(values).tolist()
        if self.name in _GROUPS:
            groups = [np.flatnonzero(group).tolist() for group in values if group.any()]
            return json.dumps(groups) if library == "xgboost" else groups or None
        return tuple(values.tolist()) if library == "xgboost" else values.tolist()


@dataclass(frozen=True)
class References:
    movable: tuple[Reference, ...] = ()
    needs_all_columns: bool = False  # so those that are left out must stay, as constants
    has_encoders: bool = False
    obstacle: str = ""  # a setting or step that refers to columns, and cannot follow shadows

    @classmethod
    def of(cls, model: BaseEstimator, names: Sequence[str]) -> Self:
        readers = list(pipelines.readers(model))
        own = [step for p in readers if isinstance(p, Pipeline) for step in pipelines.encoders(p)]
        reading, encoding = {*map(id, readers)}, {id(part) for one in own for part in parts(one)}
        movable, obstacles = [], []
        needs_all_columns = any(map(pipelines.needs_all_columns, own))
        for place, part in enumerate(parts(model)):
            if id(part) in encoding:
                continue
            for name, value in _referring(part).items():
                if id(part) in reading and name not in _UNMOVABLE:
                    movable.append(Reference(place, name, _read(name, value, names)))
                else:
                    obstacles.append(f"{name} of {type(part).__name__}")
            for step in steps_of(part)[:-1] if isinstance(part, Pipeline) else ():
                if is_sampler(step):
                    needs_all_columns |= pipelines.needs_all_columns(step)
                elif id(step) not in encoding and pipelines.picks_columns(step):
                    obstacles.append(f"step {type(step).__name__}")
            for path in (path for grid in grids_of(part) for path in grid):
                is_step = id(part.estimator.get_params().get(path)) in encoding
                if is_step or path.rpartition("__")[2] in _NAMES.difference(_LIGHTGBM_ONLY):
                    obstacles.append(f"search over {path}")
        obstacle = next(iter(obstacles), "")
        return cls(tuple(movable), needs_all_columns or bool(obstacle), bool(own), obstacle)

    def columns(self, settings: Sequence[str]) -> np.ndarray:
        """The positions of the columns to which any of these settings applies."""
        found = [one.columns for one in self.movable if one.name in settings]
        return np.unique(np.concatenate([np.empty(0, np.intp), *found]))

    def with_categories(
        self, model: BaseEstimator, booster: BaseEstimator, name: str, mask: np.ndarray | None
    ) -> Self:
        """With `name` as the one setting that tells `booster` of its categories; none for None."""
        place = next(at for at, part in enumerate(parts(model)) if part is booster)
        kept = [one for one in self.movable if one.name not in CATEGORIES]
        if mask is not None:
            types = np.where(mask, "c", "q") if name == _TYPES else mask
            kept.append(Reference(place, name, types))
        return replace(self, movable=tuple(kept))

    def write(self, model: BaseEstimator, origins: np.ndarray) -> None:
        """Set the references of a clone of the model for an input."""
        owners = parts(model) if self.movable else []
        for one in self.movable:
            owner = owners[one.part]
            owner.set_params(**{one.name: one.written(origins, library_of(owner))})


def _referring(part: BaseEstimator) -> dict[str, Any]:
    names = _NAMES if library_of(part) == "lightgbm" else _NAMES.difference(_LIGHTGBM_ONLY)
    return {
        name: value
        for name, value in settings_of(part).items()
        if name in names
        and (value not in _NAME_NO_COLUMN if isinstance(value, str) else hasattr(value, "__len__"))
    }


def _read(name: str, value: Any, names: Sequence[str]) -> np.ndarray:
    def find(columns: ColumnChoice) -> np.ndarray:
        return find_columns(_items(columns, names), names, f"The estimator's {name}")

    def mask(columns: ColumnChoice) -> np.ndarray:
        return np.isin(np.arange(len(names)), find(columns))

    if name in _SETS:
        return mask(value)
    if name in _GROUPS:
        groups = re.findall(r"\[([^\[\]]*)\]", value) if isinstance(value, str) else value
        return np.array([mask(group) for group in groups], bool).reshape(-1, len(names))
    if isinstance(value, str):  # "(1,0,-1)", or CatBoost's "0:1,age:-1"
        pairs = [item.rpartition(":") for item in _split(value)]
        value = {column or at: json.loads(number) for at, (column, _, number) in enumerate(pairs)}
    elif not isinstance(value, Mapping):
        value = dict(enumerate(np.asarray(value).tolist()))
    by_column = [_NEUTRAL[name]] * len(names)
    for position, item in zip(find(list(value)), value.values(), strict=True):
        by_column[position] = item
    return np.array(by_column)


def _items(columns: Any, names: Sequence[str]) -> list[Any]:
    """Names, positions or a mask. LightGBM also takes "0,3" and "name:town,shop"."""
    if isinstance(columns, str):
        columns = [columns] if columns in names else _split(columns)
    items = []
    for item in columns:
        if isinstance(item, str) and item not in names:
            item = int(item) if item.isdecimal() else item.removeprefix("name:")
        items.append(item)
    return items


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.strip("()[] ").split(",") if item.strip()]
