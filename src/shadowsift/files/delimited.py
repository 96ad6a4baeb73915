"""CSV, TSV and their kin."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TextIO

import chardet
import numpy as np

from shadowsift.files.cells import is_blank
from shadowsift.files.compression import DAMAGE_ERRORS, open_compressed
from shadowsift.files.head import Row
from shadowsift.files.numerals import find_usual_numbers
from shadowsift.files.options import ReadOptions
from shadowsift.files.records import Records, split_records, unquote
from shadowsift.files.sheet import Sheet, without_lines
from shadowsift.files.source import Batch
from shadowsift.wording import count_of

MAX_LINE_LENGTH = 100_000_000  # characters; room for the most columns that a table may have
BLOCK_LENGTH = 2**23  # characters that make a batch, unless the file is very wide
_HEAD_LENGTH, _HEAD_BLOCKS = 2**14, 6  # short, but even a wide file then shows several lines
_SAMPLE_LENGTH = 2**20  # bytes that show the encoding
# Plain ASCII says nothing of a code page, yet makes chardet take "Größe" above numbers for Chinese.
# The sample leaves it out, in pairs of bytes, which keeps UTF-16 in step.
_PLAIN_RUN = re.compile(rb"([\t-~]{2})(?:[\t-~]{2})+([\t-~]{2})")
_SURE = 0.1  # chardet's confidence; a few accented words give it about 0.03, right or wrong
_MARK = "\ufeff"  # of the byte order, which --encoding utf-8 leaves in the text

# In the order that settles a tie: a decimal comma can look like a separator, but not the reverse.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}


class Delimited(Sheet):
    separator: str
    encoding: str

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label, options)
        self._path = path
        self.encoding = self._find_encoding()
        first_line = (options.skip_rows or 0) + 1
        with self._open(first_line) as stream:
            start = "".join(self._next_block(stream, _HEAD_LENGTH) for _ in range(_HEAD_BLOCKS))
        if declared := re.match(rf'{_MARK}?"?sep=(.)"? *[\r\n]', start):
            first_line += 1
        self.separator = options.sep or (declared[1] if declared else _find_separator(start))
        kind = SEPARATORS.get(self.separator, repr(self.separator))
        doubt = "probably " if self.encoding_is_doubtful else ""
        self.form += [f"{kind}-separated", doubt + self.encoding]
        self._lay_out(self._rows(first_line))
        columns = zip_longest(*(row.cells for row in self._head))
        self.usual_numbers = find_usual_numbers(columns, self.separator)
        if len(self.names) == 1:
            self.advice = "If the separator was not recognised, use --sep."
        elif doubt and not "".join(self.names).isascii():
            self.advice = "If those names are garbled, use --encoding, such as cp1251 or cp949."

    def spelled_batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """As `batches`, but each cell has the quotes that it has in the file."""
        kept, positions = np.concatenate([b.lines for b in self.batches([])]), self.positions(names)
        for batch in self._spelled(positions):
            found = kept.take(np.searchsorted(kept, batch.lines), mode="clip")
            yield without_lines(batch, batch.lines[found != batch.lines])

    def _find_encoding(self) -> str:
        encoding = self.options.encoding
        if encoding is None:
            with self._explaining_errors(), open_compressed(self._path) as stream:
                start = stream.read(_SAMPLE_LENGTH)
            guess = chardet.detect(
                start if start.isascii() else _PLAIN_RUN.sub(rb"\1  \2", start),
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                max_bytes=_SAMPLE_LENGTH,
                prefer_superset=False,
            )
            encoding, self.encoding_is_doubtful = guess["encoding"], guess["confidence"] < _SURE
        if encoding is None:
            raise ValueError(
                f"{self.label} is not text, Parquet or a workbook. If it is text, use --encoding."
            )
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(
                f"--encoding {encoding!r} is unknown. Examples: utf-8, utf-16, cp1252, cp949."
            ) from None
        return "utf-8" if encoding == "ascii" else codecs.lookup(encoding).name

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            near = ""
            if isinstance(error, UnicodeDecodeError):
                near = f" near {bytes(error.object[max(error.start - 20, 0) : error.end + 10])!r}"
            raise ValueError(
                f"{self.label} is not valid {self.encoding}{near}. Name its encoding with "
                "--encoding, such as cp1252, cp1251 or cp949."
            ) from None
        except DAMAGE_ERRORS as error:
            raise ValueError(f"Cannot read {self.label}: {error}.") from None

    @contextmanager
    def _open(self, line: int) -> Iterator[TextIO]:
        with (
            self._explaining_errors(),
            io.TextIOWrapper(open_compressed(self._path), self.encoding, newline="") as stream,
        ):
            while line > 1 and stream.readline(MAX_LINE_LENGTH):
                line -= 1
            yield stream

    def _next_block(self, stream: TextIO, length: int) -> str:
        """About `length` characters, in whole lines."""
        block = stream.read(length)
        started = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r"))
        ending = stream.readline(MAX_LINE_LENGTH + 1)
        if started + len(ending) > MAX_LINE_LENGTH:
            raise ValueError(
                f"{self.label} has a line of more than {MAX_LINE_LENGTH:,} characters, which "
                "is the limit. Check that it is a table, or save it as Parquet."
            )
        block += ending
        return block if block[-1:] in "\r\n" else block + "\n"

    def _records(self, line: int, length: int) -> Iterator[Records]:
        rest = ""
        with self._open(line) as stream:
            while block := self._next_block(stream, max(length, len(rest))):
                text = (rest + block).removeprefix(_MARK) if line == 1 else rest + block
                records = split_records(text, self.separator, line)
                yield records
                rest, line = records.rest, records.lines[-1]
                if len(rest) > MAX_LINE_LENGTH:
                    break
        if rest:
            raise ValueError(
                f"A quote that opens on line {line} of {self.label} is not closed. Close it, or "
                'write a quote inside a cell twice ("") with quotes around the cell.'
            )

    def _rows(self, first_line: int) -> Iterator[Row]:
        for records in self._records(first_line, _HEAD_LENGTH):
            cells = unquote(records.cells(np.arange(records.starts[-1]))).fill_null("")
            for line, (start, stop) in zip(records.lines, pairwise(records.starts), strict=False):
                yield Row(int(line), [cell.strip() for cell in cells[start:stop].to_pylist()])

    def _read(self) -> Iterator[Batch]:
        for columns, lines in self._spelled(range(len(self.names))):
            yield Batch(list(map(unquote, columns)), lines)

    def _spelled(self, positions: Sequence[int]) -> Iterator[Batch]:
        width = len(self.names)
        # Each column of a batch has a fixed cost, so a wide file needs long blocks.
        length = max(BLOCK_LENGTH, min(width * BLOCK_LENGTH // 2048, MAX_LINE_LENGTH))
        for records in self._records(self._head[0].line, length):
            starts, widths = records.starts[:-1], np.diff(records.starts)
            ragged = np.flatnonzero(np.repeat(widths != width, widths))
            if len(filled := ragged[~is_blank(unquote(records.cells(ragged)))]):
                row = np.searchsorted(starts, filled[0], "right") - 1
                raise self._wrong_width(records.lines[row], widths[row])
            # An empty line lends its first cell to every column.
            steps = np.where(widths == width, 1, 0)
            numbers = (starts + at * steps for at in positions)
            yield Batch(list(map(records.cells, numbers)), records.lines[:-1])

    def _wrong_width(self, line: int, width: int) -> ValueError:
        remedy = "Complete or delete that line"
        if width > len(self.names):
            remedy = f"Put quotes around any cell that holds a {self.separator!r}"
        return self._error(
            line,
            f"has {count_of(width, 'cell')}, but the header on line {self._header_line} has "
            f"{len(self.names):,}. {remedy}, or use --sep or --skip-rows if the header is misread.",
        )


def _find_separator(text: str) -> str:
    """The one that splits the most rows into one and the same number of cells."""
    text = "\n".join(filter(str.strip, re.split("[\r\n]", text))) + "\n"

    def n_alike(separator: str) -> int:
        counts = np.bincount(np.diff(split_records(text, separator).starts), minlength=3)
        is_rare = counts[1] > 0.8 * counts.sum()  # such as a semicolon in a lone column of text
        return 0 if is_rare else int(counts[2:].max())

    best = max(SEPARATORS, key=n_alike)
    return best if n_alike(best) else ","
