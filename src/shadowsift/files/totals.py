"""Tell totals from data. A name or a place makes a row suspect, and only its numbers prove it."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from shadowsift.files.cells import is_blank, is_text, matches, spread
from shadowsift.files.numerals import Numbers
from shadowsift.files.source import Batch

_LABEL_COLUMNS, _SUMMED_COLUMNS = 3, 50  # the first ones, so that a wide table costs no more
_FEWEST_ADDITIONS = 4  # real data has 1 + 2 = 3, and 1 + 2 + 3 = 6
_ROUNDING = 1e-3  # by which a sum of rounded numbers may miss
_SUM = "(sub-?)?totals?|totale|totaal|sum|summe|gesamt|итого|всего|합계|총계|合計|合计|总计"
_MEAN = r"(?i)^ *(average|mean)( ?:| \(.*\))? *$"
_NAME = rf"(?i)(^| )({_SUM})( ?:| \(.*\))? *$|{_MEAN}"


def are_called_totals(batch: Batch, pattern: str = _NAME) -> np.ndarray:
    found = np.zeros(len(batch.lines), bool)
    for cells in filter(is_text, batch.columns[:_LABEL_COLUMNS]):
        found |= np.asarray(matches(cells, pattern).fill_null(False))
    return found


def stands_out(row: list[str], others: list[list[str]], spelling: Numbers) -> bool:
    """Whether most of a row's numbers exceed those of the others, as sums would."""
    columns = zip(row[:_SUMMED_COLUMNS], *others, strict=False)
    sizes = np.abs(np.nan_to_num(_numbers(map(pa.array, columns), spelling)))
    return bool((sizes[0] > sizes[1:].max(axis=0, initial=0)).sum() > (sizes[0] > 0).sum() / 2)


def prove_totals(batches: Iterable[Batch], spelling: Numbers, line: int | None) -> list[int]:
    """The `line` if it sums up all others; without one, the lines that are called totals.

    Each of those must close the rows above it, back to earlier totals or to the top. If one does
    not, the name is a level like any other.
    """
    above = np.zeros((3, 1))  # by column: the sum so far, its terms other than 0, and all terms
    openings, lines, additions = [above], [], dict[float, float]()
    for batch in batches:
        summed = batch.columns[:_SUMMED_COLUMNS]
        numbers, start = _numbers(summed, spelling), 0
        named = are_called_totals(batch) & ~np.isnan(numbers).all(axis=1)
        called_means = are_called_totals(batch, _MEAN)
        for at in np.flatnonzero(named if line is None else batch.lines == line).tolist():
            above, start = above + _figures(numbers[start:at]), at + 1
            row, is_named = numbers[at], named[at]
            lines.append(int(batch.lines[at]))
            if not is_named and _count_words(summed, at, row) > 1:
                return []  # beside its sums it has more than a label
            if line is None:
                proofs = (_prove(row, above - opening, True) for opening in reversed(openings))
                proof = next((proof for proof in proofs if proof is not None), None)
                is_mean = called_means[at] and _are_means(row, above)
                if proof is None and not is_mean:
                    return []
                additions |= proof or {}
                openings.append(above)
        above = above + _figures(numbers[start:])
    if line in lines:
        additions = _prove(row, above, is_named) or {}
    ends_with_mean = len(openings) == 2 and is_mean and np.array_equal(above, openings[1])
    return lines if ends_with_mean or sum(additions.values()) >= _FEWEST_ADDITIONS else []


def _prove(row: np.ndarray, figures: np.ndarray, is_named: bool) -> dict[float, float] | None:
    """If the row sums up those of `figures`: its different sums, each with its additions."""
    sums, n_terms, _ = figures
    tells = ~np.isnan(row) & ((row != 0) | (sums != 0))
    slack = np.where(is_named | (sums % 1 != 0), _ROUNDING, 0) * np.abs(sums)
    agrees = tells & (np.abs(row - sums) <= slack)
    if is_named:  # it may have rates beside its sums
        fits = agrees.sum() >= tells.sum() / 4
    else:  # one sum alone needs a gap beside the label
        fits = (agrees == tells).all() and (agrees.sum() > 1 or np.isnan(row).sum() > 1)
        fits = fits and (n_terms[agrees] > _FEWEST_ADDITIONS).any()
    return dict(zip(row[agrees], n_terms[agrees] - 1, strict=True)) if fits else None


def _count_words(columns: list[pa.Array], at: int, numbers: np.ndarray) -> int:
    is_filled = [not is_blank(cells[at : at + 1])[0] for cells in columns]
    return int(np.count_nonzero(is_filled & np.isnan(numbers)))


def _are_means(row: np.ndarray, figures: np.ndarray) -> bool:
    """Whether each number is the mean of its column, to as many decimals as it has."""
    sums, _, counts = figures
    means = [np.round(sums / np.maximum(counts, 1), decimals) for decimals in range(16)]
    agrees = np.isclose(means, row, 1e-9, 0).any(axis=0) & (counts > _FEWEST_ADDITIONS)
    return bool((agrees | np.isnan(row)).all())


def _figures(numbers: np.ndarray) -> np.ndarray:
    known = np.nan_to_num(numbers)
    return np.array([known.sum(axis=0), (known != 0).sum(axis=0), (~np.isnan(numbers)).sum(axis=0)])


def _numbers(columns: Iterable[pa.Array], spelling: Numbers) -> np.ndarray:
    """By row and column, with NaN for whatever is not a finite number."""
    rule, found = Numbers.grouped(spelling.point or ","), []
    for cells in columns:
        if is_text(cells) and matches(sample := spread(cells, 20), r"^\W*(\w{3} )?\d").true_count:
            cells = rule.with_usual_unit(sample).parse(cells)
        is_number = cells.type in (pa.float64(), pa.int64())
        found.append(cells.to_numpy(False) if is_number else np.full(len(cells), np.nan))
    numbers = np.column_stack(found)
    return np.where(np.isfinite(numbers), numbers, np.nan)
