"""The columns of a file that make its target: one, several, or a time and an event."""

from typing import NamedTuple

import pandas as pd

from shadowsift.files.names import match_name
from shadowsift.files.source import Source
from shadowsift.table import Survival, as_target, infer_task
from shadowsift.wording import list_names, quote


class Labels(NamedTuple):
    targets: list[str]
    event: str | None
    codes: str | None  # those that mark an event, as typed after COL=
    task: str  # as far as the options say

    @classmethod
    def find(cls, source: Source, wanted: list[str], event: str | None, task: str) -> Labels:
        targets = list(dict.fromkeys(source.find(name, "--target") for name in wanted))
        if event is None and task == Survival.task and len(targets) == 2:
            event = targets.pop()
        if event is None and task != Survival.task:
            return cls(targets, None, None, task)
        if event is None or len(targets) > 1 or task not in ("auto", Survival.task):
            raise ValueError(
                "A survival target is one --target with the times, and --event with the column "
                "that says which of them ended in an event. Give these two, and no other --task."
            )
        codes = None
        if "=" in event and match_name(event, source.names) is None:
            event, _, codes = event.rpartition("=")
        return cls(targets, source.find(event, "--event"), codes, Survival.task)

    @property
    def columns(self) -> list[str]:
        return self.targets + ([] if self.event is None else [self.event])

    def describe(self) -> str:
        if self.event is None:
            return ", ".join(self.targets)
        return f"{self.targets[0]} until {self.event}" + (f"={self.codes}" if self.codes else "")

    def read(
        self, targets: pd.DataFrame, event: pd.Series | None
    ) -> tuple[pd.Series | pd.DataFrame, str]:
        """`y`, and the task for a selector."""
        if event is not None:
            y = pd.concat([targets, event if self.codes is None else self._marks(event)], axis=1)
            survival = as_target(y, len(y), Survival.task)
            assert isinstance(survival, Survival)
            return y.assign(**{str(event.name): survival.events}), Survival.task
        if len(self.targets) > 1:
            return targets, self.task
        y = targets.iloc[:, 0]
        return y, infer_task(y) if self.task == "auto" else self.task

    def _marks(self, event: pd.Series) -> pd.Series:
        """Commas part several codes, unless they belong to one."""
        places, values = pd.factorize(event, sort=True)
        words = [str(value).removesuffix(".0") for value in values]
        typed = str(self.codes)
        if event.dtype.kind == "b":
            typed = {"0": "False", "1": "True"}.get(typed, typed)
        wanted = [typed] if match_name(typed, words) else typed.split(",")
        found = [match_name(code, words) for code in wanted]
        if None in found:
            raise ValueError(
                f"--event: {quote(str(event.name))} is never {quote(wanted[found.index(None)])}. "
                f"Its values are {list_names(words)}."
            )
        return pd.Series(pd.Index(words).isin(found)[places], name=event.name)
