"""The parts of a column: the hour, weekday and month of a date, and the words of free text."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.table.binned import MAX_BINS, BinnedTable
from shadowsift.table.cells import sample_counted, spread_over
from shadowsift.table.detail import in_detail
from shadowsift.table.table import Table, Unit, level_slots, take_entries

HOUR, DAY = 3_600, 86_400
CALENDAR = ("hour", "weekday", "month")
_CYCLES = 1.25 * DAY * np.array([1, 7, 365])  # within less, a part says no more than the date
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)[\d.]*(?:Z|[+-][\d:]+)?")
_WORD = re.compile(r"[^\W\d]{2,}")  # of letters, so that no date or code passes for a text
_FEWEST_TEXTS, _GLANCE, _FEWEST_WORDS = 20, 31, 3  # with fewer words, a text is a name or a code
_LEAST_ROWS = 10  # of a word; and a level with so many can speak for itself
_MOST_WORDS = 2_000  # rarer ones would cost the others more power than they bring
_LETTERS, _ROWS_READ = 2**23, (1_000, 50_000)  # the letters take about a second


class Words(NamedTuple):
    rows: np.ndarray  # that were read
    is_sample: bool  # other rows have text too
    names: np.ndarray
    present: sparse.csr_array  # (words, rows that were read)

    @property
    def binned(self) -> BinnedTable:
        """A column for each word, with code 2 where it is present and 1 elsewhere."""
        ones = np.ones(len(self.names), np.uint8)
        codes, no = (2 * self.present).astype(np.uint8), np.zeros(len(ones), bool)
        return BinnedTable(codes, 2 * ones.astype(np.int32), no, no, ones)


class Insides:
    """Which columns have parts; the target has no say. Each text is split only once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._words: dict[int, Words] = {}

    def moved_to(self, table: Table, columns: np.ndarray) -> Insides:
        """For the `table` that holds these of the columns."""
        moved = Insides(table)
        moved._words = take_entries(self._words, columns)
        return moved

    def is_date(self, column: int) -> bool:
        """Of that type, or text such as 2024-01-31."""
        if column in self.table.units:
            return self.table.units[column].kind == "date"
        texts = self._some_texts(column)
        return bool(texts) and all(map(_ISO_DATE.fullmatch, texts))

    def is_text(self, column: int) -> bool:
        """Its values have several words, and too few rows each to be judged as levels."""
        if self.table.n_levels[column] <= min(self.table.n_rows / _LEAST_ROWS, MAX_BINS):
            return False
        sizes = [len(_WORD.findall(text)) * (" " in text) for text in self._some_texts(column)]
        return bool(sizes and np.median(sizes) >= _FEWEST_WORDS) and not self.is_date(column)

    def candidates(self) -> np.ndarray:
        """No other column has parts, or more levels than bins."""
        many = np.flatnonzero(self.table.n_levels >= _FEWEST_TEXTS)
        dates = [at for at, unit in self.table.units.items() if unit.kind == "date"]
        return np.union1d(many, dates).astype(np.intp)

    def seconds(self, column: int) -> np.ndarray:
        """Of a date, since 1970 by the clock on the wall."""
        own = in_detail(self.table, column)
        if own.is_category[0]:
            found = (_ISO_DATE.fullmatch(str(name)) for name in own.levels[0])
            texts = [match and match[1] for match in found]
            dates = pd.to_datetime(texts, errors="coerce", format="ISO8601")
            return np.append(np.nan, _seconds(dates))[level_slots(own.column(0))]
        if (zone := own.units[0].zone) is None:
            return own.column(0)
        moments = pd.DatetimeIndex(np.floor(own.column(0)).astype("M8[s]"), tz="UTC")
        return _seconds(moments.tz_convert(zone).tz_localize(None))

    def calendar(self, column: int) -> Table:
        """The part "date", and those of `CALENDAR` that vary and come round again."""
        seconds = self.seconds(column)
        days, is_gap = seconds // DAY, np.isnan(seconds)
        months = np.where(is_gap, np.nan, days.astype("M8[D]").astype("M8[M]").astype(int) % 12)
        parts = np.array([seconds, seconds // HOUR % 24, (days + 3) % 7, months])
        levels = {2: np.array(_WEEKDAYS.split()), 3: np.array(_MONTHS.split())}
        kinds = np.array([0, 0, 7, 12]), np.full(4, is_gap.any())
        table = Table(parts.T, ("date", *CALENDAR), *kinds, levels=levels, units={0: Unit("date")})
        extents = np.fmax.reduce(parts, axis=1) - np.fmin.reduce(parts, axis=1)
        return table[:, np.flatnonzero([True, *((extents[1:] > 0) & (extents[0] > _CYCLES))])]

    def words(self, column: int) -> Words:
        if column not in self._words:
            self._words[column] = _read_words(in_detail(self.table, column))
        return self._words[column]

    def _some_texts(self, column: int) -> list[str]:
        if self.table.n_levels[column] < _FEWEST_TEXTS:
            return []
        names = spread_over(self.table.level_names(column), _GLANCE)
        return [name for name in names.tolist() if isinstance(name, str)]


def _seconds(dates: pd.DatetimeIndex) -> np.ndarray:
    return (dates.to_numpy().astype("M8[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _read_words(column: Table) -> Words:
    from sklearn.feature_extraction.text import CountVectorizer

    texts, slots = np.append([None], column.levels[0]), level_slots(column.column(0))
    length = np.mean([len(str(text)) for text in spread_over(texts, 1_000)])
    has_text = pd.notna(texts)[slots]
    rows = sample_counted(has_text, int(np.clip(_LETTERS / length, *_ROWS_READ)))
    used, places = np.unique(slots[rows], return_inverse=True)
    vectoriser = CountVectorizer(binary=True, dtype=np.float32)
    present = sparse.csr_array(vectoriser.fit_transform(map(str, texts[used])))[places]
    counts = present.sum(axis=0)
    counts = np.minimum(counts, len(rows) - counts)
    kept = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
    kept = kept[counts[kept] >= _LEAST_ROWS]
    names = vectoriser.get_feature_names_out()[kept]
    return Words(rows, len(rows) < int(np.count_nonzero(slots)), names, present[:, kept].T.tocsr())
