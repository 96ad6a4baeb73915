"""The options that several commands share."""

import ast
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from shadowsift.files.options import ReadOptions

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_OPPOSITES = [(True, False), (False, True)]

File = Annotated[str, Parameter(allow_leading_hyphen=True, metavar="FILE")]
Columns = Annotated[list[str] | None, Parameter(metavar="COL")]
Seed = Annotated[int, Parameter(metavar="N", validator=validators.Number(gte=0, lt=2**32))]
Settings = Annotated[list[str] | None, Parameter(name="--set", metavar="NAME=VALUE")]
OUTPUT = Group("Output", sort_key=2)
METHOD = Group("Method", sort_key=1)


@Parameter(name="*", group=Group("Columns and rows", sort_key=0))
@dataclass(kw_only=True)
class Roles:
    target: Annotated[list[str], Parameter(alias="-t", metavar="COL")]
    "The column to explain. Repeat it for several."
    event: Annotated[str | None, Parameter(metavar="COL[=CODE]")] = None
    "Makes the target a survival time: 1, or CODE, marks an event, and the rest is censored."
    task: Literal["auto", "classification", "regression", "survival"] = "auto"
    "What kind of target it is."
    given: Columns = None
    "Adjust for this column: others count only for what they tell beyond it. Repeatable."
    ignore: Columns = None
    "Leave this column out. Repeatable."
    groups: Annotated[str | None, Parameter(metavar="COL")] = None
    "The column that says which rows belong together, such as a patient's ID."
    time: Annotated[str | None, Parameter(metavar="COL")] = None
    "The column with each row's date or period. The rows need not be sorted."
    time_ordered: bool = False
    "The rows are a series in time, in the order of the file."
    independent_rows: bool = False
    "The order of the rows means nothing, even if neighbouring rows look alike."

    def order(self) -> bool | str:
        """What the options say as `time_ordered`."""
        if self.independent_rows and (self.time_ordered or self.time is not None):
            other = "--time-ordered" if self.time_ordered else "--time"
            raise ValueError(
                f"--independent-rows says that the order of the rows means nothing, but {other} "
                "says that they are a series. Leave one of them out."
            )
        return self.time_ordered or (False if self.independent_rows else "auto")

    def check_settings(self, settings: Mapping[str, Any]) -> None:
        """Refuse a --set that says the opposite of these options."""
        order = self.order()
        said = self.time is not None or order
        for name, value in settings.items():
            if name.rpartition(".")[2] == "time_ordered" and (said, value) in _OPPOSITES:
                raise ValueError(
                    f"--set {name}={value} contradicts --time, --time-ordered or "
                    "--independent-rows. Leave one of them out."
                )


@Parameter(name="*", group=Group("Reading (detected unless given)", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Reading:
    sep: Annotated[str | None, Parameter(metavar="CHAR")] = None
    "The separator: one character, tab or space."
    decimal: Annotated[Literal[".", ","] | None, Parameter(show_choices=False, metavar=".|,")] = (
        None
    )
    "The decimal mark."
    encoding: Annotated[str | None, Parameter(metavar="NAME")] = None
    "The text encoding, such as cp1252."
    skip_rows: Annotated[int | None, Parameter(metavar="N", validator=validators.Number(gte=0))] = (
        None
    )
    "The number of lines above the header."
    sheet: Annotated[str | None, Parameter(metavar="NAME")] = None
    "The sheet of a workbook, by name or by number from 1."
    date_order: Literal["dmy", "mdy"] | None = None
    "Whether the day or the month comes first in 01/02/2024."
    na: Annotated[list[str] | None, Parameter(metavar="VALUE", allow_leading_hyphen=True)] = None
    "Another spelling of a gap, such as -999. Repeatable."
    text: Columns = None
    "Read this column as labels, even if they look like numbers. Repeatable."

    def options(self) -> ReadOptions:
        sep = None if self.sep is None else _SEPARATOR_WORDS.get(self.sep, self.sep)
        if sep is not None and (len(sep) != 1 or sep in '"\r\n\0'):
            raise ValueError(
                f"--sep {sep!r} cannot separate cells. Give one character, tab or space."
            )
        lists = {"na": self.na or (), "text": self.text or ()}
        return ReadOptions(**{**vars(self), **lists, "sep": sep})

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def parse_settings(assignments: Iterable[str] | None) -> dict[str, Any]:
    """`NAME=VALUE` pairs. A value is JSON, a Python literal, or else a word."""
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals or not name.strip():
            raise ValueError(f"--set {assignment!r} is not NAME=VALUE, as in --set fdr=0.1.")
        method, dot, name = name.strip().rpartition(".")
        name = name.replace("-", "_")
        option = {"task": "--task", "random_state": "--seed", "given": "--given"}.get(name)
        if option and (not method or name == "given"):
            raise ValueError(f"Give {name} with {option}, not with --set.")
        parsed = _parse_value(value.strip())
        if name == "selector" and isinstance(parsed, str):
            from shadowsift.chains import build_selector

            parsed = build_selector(parsed, seed=None)
        settings[method + dot + name] = parsed
    return settings


def _parse_value(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            return parse(text)
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)
