"""CSV, TSV and their kin."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shadowsift.files.cells import without
from shadowsift.files.compression import DAMAGE_ERRORS, open_compressed
from shadowsift.files.numerals import find_decimal_mark
from shadowsift.files.options import ReadOptions
from shadowsift.files.sheet import HEAD_ROWS, Row, Sheet
from shadowsift.files.source import Batch, count_of

MAX_LINE_LENGTH = 100_000_000  # characters; room for the most columns that a table may have
BLOCK_LENGTH = 2**23  # characters that make a batch, unless the file is very wide
_SAMPLE_LENGTH = 2**20
_SURE = 0.1  # chardet's confidence; a few accented words give it about 0.03, right or wrong
# Plain ASCII says nothing about the encoding, and would outweigh a header in Russian above many
# numbers. It is cut out in pairs of bytes, which keeps UTF-16 in step.
_PLAIN_RUN = re.compile(rb"([\t-~]{2})(?:[\t-~]{2})+([\t-~]{2})")

# In the order that settles a tie: a decimal comma can look like a separator, but not the reverse.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}


class Delimited(Sheet):
    """Arrow parses a block whose every line is a row; Python's reader takes the others."""

    separator: str
    encoding: str

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label, options)
        self._path = path
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        self.encoding = self._find_encoding()
        lines, first_line = self._first_lines()
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        if declared:
            lines, first_line = lines[1:], first_line + 1
        self.separator = options.sep or (declared[1] if declared else _find_separator(lines))
        kind = SEPARATORS.get(self.separator, repr(self.separator))
        self.form += [f"{kind}-separated", "probably " * self.encoding_is_doubtful + self.encoding]

        head = _sample_rows(lines, self.separator, first_line)
        header, body = self._find_header(head)
        self._header_line = header.line
        if len(header.cells) == 1:
            self.advice = "If the separator was not recognised, use --sep."
        self._name_columns(_fit_header(header.cells, body), body)
        if options.decimal is None:
            cells = chain.from_iterable(row.cells for row in body)
            self.decimal = find_decimal_mark(cells, self.separator)

    def _find_encoding(self) -> str:
        encoding = self.options.encoding
        if encoding is None:
            with self._explaining_errors(), open_compressed(self._path) as stream:
                start = stream.read(_SAMPLE_LENGTH)
            guess = chardet.detect(
                start if start.isascii() else _PLAIN_RUN.sub(rb"\1  \2", start),
                encoding_era=chardet.EncodingEra.MODERN_WEB,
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
    def _open(self, n_skipped: int) -> Iterator[TextIO]:
        with (
            self._explaining_errors(),
            io.TextIOWrapper(open_compressed(self._path), self.encoding, newline="") as stream,
        ):
            for _ in islice(self._lines(stream), n_skipped):
                pass
            yield stream

    def _lines(self, stream: TextIO, started: int = 0) -> Iterator[str]:
        """The lines of `stream`, of the first of which `started` characters are already read."""
        while line := stream.readline(MAX_LINE_LENGTH + 1 - started):
            if started + len(line) > MAX_LINE_LENGTH:
                raise ValueError(
                    f"{self.label} has a line of more than {MAX_LINE_LENGTH:,} characters, which "
                    "is the limit. Check that it is a table, or save it as Parquet."
                )
            started = 0
            yield line

    def _first_lines(self) -> tuple[list[str], int]:
        n_skipped = self.options.skip_rows or 0
        lines: list[str] = []
        length = 0
        with self._open(n_skipped) as stream:
            for line in islice(self._lines(stream), HEAD_ROWS):
                lines.append(line.removeprefix("\ufeff"))
                length += len(line)
                if length > _SAMPLE_LENGTH and sum(len(seen) > len(line) / 4 for seen in lines) > 3:
                    break
        return lines, n_skipped + 1

    def _read(self) -> Iterator[Batch]:
        # Each column of a batch has a fixed cost, so a wide file needs long blocks.
        block_length = max(BLOCK_LENGTH, min(len(self.names) * BLOCK_LENGTH // 2048, 2**27))
        with self._open(self._header_line - 1) as stream:
            _, line = next(self._records(self._lines(stream), self._header_line))
            while block := stream.read(block_length):
                started = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r"))
                block += next(self._lines(stream, min(started, MAX_LINE_LENGTH)), "")
                batch = self._parse_regular(block, line)
                if batch is None:
                    batch, line = self._parse_irregular(block, stream, line)
                else:
                    line += len(batch.lines)
                yield batch

    def _parse_regular(self, block: str, first_line: int) -> Batch | None:
        """The block, if each of its lines is one full row."""
        if '"' in block:
            last_line = block[block.rfind("\n", 0, -1) + 1 :]
            if last_line.count('"') % 2 or f'{self.separator} "' in block:
                return None
        if self.separator == " " or not self.separator.isascii():
            return None
        n_lines = block.count("\n") + (block[-1] not in "\r\n")
        if "\r" in block:
            n_lines += block.count("\r") - block.count("\r\n")
        data = block.encode()
        names = [str(position) for position in range(len(self.names))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != n_lines:
            return None
        (rows,) = table.combine_chunks().to_batches()
        return Batch(rows.columns, np.arange(first_line, first_line + n_lines))

    def _parse_irregular(self, block: str, rest: TextIO, first_line: int) -> tuple[Batch, int]:
        """The block, with as much of `rest` as closes its last quote; and the next line."""
        lines = io.StringIO(block, newline="").readlines()
        width, cells, starts, line = len(self.names), [], [], first_line
        for row, line in self._records(chain(lines, self._lines(rest)), first_line):
            cells += row.cells if len(row.cells) == width else self._mend(row)
            starts.append(row.line)
            if line >= first_line + len(lines):
                break
        by_row = pa.array(cells, pa.string())
        by_row = without(by_row, pc.equal(by_row, ""))
        columns = [by_row.take(np.arange(start, len(cells), width)) for start in range(width)]
        return Batch(columns, np.array(starts)), line

    def _mend(self, row: Row) -> list[str]:
        """An empty line as a full row. Any other line of the wrong length is an error."""
        width = len(self.names)
        if not row.n_filled:
            return [""] * width
        remedy = (
            f"Put quotes around any cell that holds a {self.separator!r}"
            if len(row.cells) > width
            else "Complete or delete that line"
        )
        raise ValueError(
            f"Line {row.line} of {self.label} has {count_of(len(row.cells), 'cell')}, but the "
            f"header on line {self._header_line} has {width:,}. {remedy}, or use --sep or "
            "--skip-rows if the header is misread."
        )

    def _records(self, lines: Iterable[str], first_line: int) -> Iterator[tuple[Row, int]]:
        """Each record, and the line that follows it."""
        spanned: list[str] = []

        def remembered() -> Iterator[str]:
            for text in lines:
                spanned.append(text)
                yield text

        line = first_line
        try:
            for cells in _reader(remembered(), self.separator):
                if len(spanned) > 1:
                    # A stray quote swallows the rows after it, and only strict rules notice.
                    next(_reader(spanned, self.separator, strict=True))
                yield Row(line, cells), line + len(spanned)
                line += len(spanned)
                spanned.clear()
        except csv.Error:
            raise ValueError(
                f"A quote that opens on line {line} of {self.label} is not closed. Close it, or "
                'write a quote inside a cell twice ("") with quotes around the cell.'
            ) from None


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample_rows(lines: list[str], separator: str, first_line: int = 1) -> list[Row]:
    """The rows that are not empty."""
    rows, reader, line = [], _reader(lines, separator), first_line
    with suppress(csv.Error):
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(line, cells))
            line = first_line + reader.line_num
    return rows


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most rows into one and the same number of cells."""

    def n_alike(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        widths = Counter(len(row.cells) for row in _sample_rows(lines, separator))
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most if 4 * widths.total() >= 5 * widths[1] else 0

    scores = {separator: n_alike(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _fit_header(names: list[str], body: list[Row]) -> list[str]:
    """Allow for a separator at the end of the header or the rows only, and for R's row names."""
    widths = Counter(len(row.cells) for row in body)
    width = widths.most_common(1)[0][0] if body else len(names)
    if width < len(names) and not "".join(names[width:]).strip():
        return names[:width]
    if widths == {len(names) + 1: len(body)}:
        if not any(row.cells[-1].strip() for row in body):
            return [*names, ""]
        if len({row.cells[0] for row in body}) == len(body) > 2:
            return ["", *names]
    return names
