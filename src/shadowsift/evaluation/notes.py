"""Notes that save a user from a mistake."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from shadowsift.evaluation.leaks import find_leaks
from shadowsift.evaluation.redundancy import find_redundant_groups
from shadowsift.table import ColumnChoice, RowValues, Several, TableLike, as_table, as_target
from shadowsift.table.choices import find_columns
from shadowsift.table.copies import find_sources
from shadowsift.table.repeats import find_copied_columns, find_identifiers
from shadowsift.wording import join_words

type Kind = Literal["leak", "id", "duplicate", "duplicate-rows", "redundant"]

_MAX_UNSELECTED_CHECKED = 2_000  # bounds the time; a leak is selected anyway
_MIN_SHARE_OF_COPIED_ROWS = 0.05  # fewer are not worth a reader's attention
_MAX_NAMES = 6  # keeps a note to a few lines
_MAX_GROUPS = 5  # more would bury the other notes


class Note(NamedTuple):
    """Something about the table that is worth a look. `text` names only the first few columns.

    `kind` is "leak", "id", "duplicate", "duplicate-rows" or "redundant".
    """

    kind: Kind
    columns: tuple[str, ...]
    text: str


def find_notes(
    X: TableLike, y: RowValues, selected: ColumnChoice, task: str = "auto"
) -> list[Note]:
    """Likely leaks, ID-like columns, duplicates, and selected columns that say the same thing.

    Parameters
    ----------
    X, y : a table and its target
    selected : names, positions or a Boolean mask
        The selected columns.
    task : {"auto", "classification", "regression", "survival"}

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift.evaluation import find_notes
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> [(note.kind, note.columns) for note in find_notes(X, X[:, 1] > 0, ["x1"])]
    [('leak', ('x1',))]
    """
    table = as_table(X)
    target = as_target(y, table.n_rows, "auto" if task == Several.task else task)
    kept = np.unique(find_columns(selected, table.names, "selected"))

    def names(columns: np.ndarray) -> tuple[str, ...]:
        return tuple(table.names[column] for column in columns)

    notes = []
    wide = table.n_columns * len(target.parts) > _MAX_UNSELECTED_CHECKED
    leaks = find_leaks(table, target, kept if wide else np.arange(table.n_columns))
    if len(leaks):
        notes.append(_leak_note(names(leaks)))
    identifiers = find_identifiers(table)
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
    notes += _group_notes(
        "redundant",
        [names(group) for group in find_redundant_groups(table, distinct)],
        "say much the same thing. A model may need only one of them.",
    )
    return notes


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
