"""Notes that save a user from a mistake."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from shadowsift.evaluation.leaks import find_leaks
from shadowsift.selection import Selection
from shadowsift.selection.effects import by_column
from shadowsift.selection.steps import selection_of
from shadowsift.stats.association.families import find_families
from shadowsift.table import ColumnChoice, RowValues, Several, Table, TableLike, as_table, as_target
from shadowsift.table.choices import find_columns
from shadowsift.table.copies import find_sources
from shadowsift.table.inside import CALENDAR, Insides
from shadowsift.table.repeats import find_copied_columns, find_identifiers
from shadowsift.wording import join_words

type Kind = Literal["leak", "id", "duplicate", "duplicate-rows", "redundant", "drift"]

_MAX_UNSELECTED_CHECKED = 2_000  # bounds the time; a leak is selected anyway
_MIN_SHARE_OF_COPIED_ROWS = 0.05  # fewer are not worth a reader's attention
_MAX_NAMES = 6  # keeps a note to a few lines
_MAX_GROUPS = 5  # more would bury the other notes
_DRIFTS = {
    "range": (
        "In the last third of the rows, most values of {} are new, as those of a running date are. "
        "A model cannot tell what to expect there: use changes or ratios instead, or leave it out."
    ),
    "reverses": (
        "In the last third of the rows, the relation of {} to the target is reversed. Find out "
        "what changed, and select again on recent rows."
    ),
    "fades": (
        "In the last third of the rows, the relation of {} to the target is less than half as "
        "strong as before. It may not hold in new rows: select again on recent ones."
    ),
}


class Note(NamedTuple):
    """Something about the table that is worth a look. `text` names only the first few columns.

    `kind` is "leak", "id", "duplicate", "duplicate-rows", "redundant" or "drift".
    """

    kind: Kind
    columns: tuple[str, ...]
    text: str


def find_notes(
    X: TableLike,
    y: RowValues,
    selected: ColumnChoice | BaseEstimator | Selection,
    task: str = "auto",
) -> list[Note]:
    """Likely leaks, ID-like columns, duplicates, and selected columns that drift or say the same.

    Parameters
    ----------
    X, y : a table and its target
    selected : a fitted selector or chain, or names, positions or a Boolean mask
        The selected columns. Only a selector knows of drift, and brings its families and its task.
    task : {"auto", "classification", "regression", "survival"}

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift.evaluation import find_notes
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> [(note.kind, note.columns) for note in find_notes(X, X[:, 1] > 0, ["x1"])]
    [('leak', ('x1',))]
    """
    table, selection = as_table(X), selected if isinstance(selected, Selection) else None
    if isinstance(selected, BaseEstimator):
        selection = selection_of(selected)
    if selection is not None:
        selected, task = selection.selected, selection.task or task
    target = as_target(y, table.n_rows, "auto" if task == Several.task else task)
    kept = np.unique(find_columns(selected, table.names, "selected"))

    def names(columns: np.ndarray) -> tuple[str, ...]:
        return tuple(table.names[column] for column in columns)

    notes = []
    wide = table.n_columns * len(target.parts) > _MAX_UNSELECTED_CHECKED
    leaks = find_leaks(table, target, kept if wide else np.arange(table.n_columns))
    if len(leaks):
        notes.append(_leak_note(names(leaks)))
    notes += drift_notes(selection) if selection else []
    identifiers = _without_parts(table, find_identifiers(table), selection)
    is_kept = np.isin(identifiers, kept)
    for columns, were_kept in ((identifiers[is_kept], True), (identifiers[~is_kept], False)):
        if len(columns):
            notes.append(_id_note(names(columns), were_kept))
    sources = find_sources(table, next(iter(target.parts.values())))
    share = 0.0 if sources is None else np.mean(sources != np.arange(table.n_rows))
    if share >= _MIN_SHARE_OF_COPIED_ROWS:
        text = (
            f"About {share:.0%} of the rows repeat an earlier row or lie between two others, as "
            "after oversampling. Such rows make chance patterns look real: remove them, unless "
            "they are separate observations."
        )
        notes.append(Note("duplicate-rows", (), text))
    copies = find_copied_columns(table)
    notes += _group_notes(
        "duplicate",
        [names(group) for group in copies],
        "are duplicates: they match in every row. One of them is enough.",
    )
    noted = [group[np.isin(group, kept)][1:] for group in copies if len(kept) > 1]
    distinct = np.setdiff1d(kept, np.concatenate([kept[:0], *noted]))
    return notes + _family_notes(table, distinct, selection)


def _family_notes(table: Table, columns: np.ndarray, selection: Selection | None) -> list[Note]:
    names = np.array(table.names, object)
    if selection is None or selection.effects is None:
        heads, are_loose = find_families(table, columns)
        heads = names[heads]
    else:
        told = by_column(selection.effects, selection.names, selection.selected)
        heads, are_loose = told["family"][columns], told["is_loose"][columns]
    families: dict[tuple[str, bool], list[str]] = {}
    for name, *family in zip(names[columns], heads, are_loose, strict=True):
        families.setdefault(tuple(family), []).append(name)
    alike, notes = [], []
    for (head, is_loose), members in families.items():
        if is_loose and (others := [name for name in members if name != head]):
            text = f"{head!r} largely determines {_listed(others)}. A model may not need them all."
            notes.append(Note("redundant", tuple(members), text))
        elif len(members) > 1:
            alike.append(tuple(members))
    saying = "say much the same thing. A model may need only one of them."
    return notes + _group_notes("redundant", alike, saying)


def drift_notes(selection: Selection) -> list[Note]:
    """On the selected columns that do not carry over to the last third of a series."""
    if selection.effects is None:
        return []
    drifts = by_column(selection.effects, selection.names, selection.selected)["drift"]
    notes = []
    for kind, saying in _DRIFTS.items():
        if names := tuple(selection.names[selection.order[drifts[selection.order] == kind]]):
            notes.append(Note("drift", names, saying.format(_listed(names))))
    return notes


def _without_parts(table: Table, columns: np.ndarray, selection: Selection | None) -> np.ndarray:
    """Free text is no ID, and nor is a date that matters through its calendar."""
    insides, timely = Insides(table), set()
    if selection is not None and selection.effects is not None:
        ranges = selection.effects["ranges"]
        timely = set(ranges["feature"][np.isin(ranges["part"], CALENDAR)])
    has_parts = [insides.is_text(at) or table.names[at] in timely for at in columns.tolist()]
    return columns[~np.array(has_parts, bool)]


def _leak_note(names: tuple[str, ...]) -> Note:
    verb, it = ("predicts", "it") if len(names) == 1 else ("each predict", "one")
    text = (
        f"{_listed(names)} {verb} the target almost perfectly alone: a likely leak. If {it} is "
        "derived from the target, or known only afterwards, leave it out and select again."
    )
    return Note("leak", names, text)


def _id_note(names: tuple[str, ...], were_kept: bool) -> Note:
    one = len(names) == 1
    text = (
        f"{_listed(names)} {'looks like an ID' if one else 'look like IDs'} or "
        f"{'a timestamp' if one else 'timestamps'}: the values hardly ever repeat."
    )
    if were_kept:
        text += (
            " Selected, such a column may only reflect the order of the rows, and say nothing "
            "about new ones."
        )
    return Note("id", names, text)


def _group_notes(kind: Kind, groups: list[tuple[str, ...]], saying: str) -> list[Note]:
    n_shown = len(groups) if len(groups) <= _MAX_GROUPS + 1 else _MAX_GROUPS
    notes = [Note(kind, group, f"{_listed(group)} {saying}") for group in groups[:n_shown]]
    if rest := tuple(name for group in groups[n_shown:] for name in group):
        text = f"There are {len(groups) - n_shown:,} more such groups, with {len(rest):,} columns."
        notes.append(Note(kind, rest, text))
    return notes


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name) for name in names[:_MAX_NAMES]]
    if len(names) > _MAX_NAMES:
        shown[-1] = f"{len(names) - _MAX_NAMES + 1:,} others"
    return join_words(shown, "and")
