"""A progress bar that appears only when a job turns out to be long."""

import sys
import time
from typing import Any, Self

_PATIENCE_SECONDS = 1.5  # for a shorter job, a bar would only flicker


class Progress:
    """Draws on standard error, and only in a terminal or a notebook."""

    def __init__(self, title: str, total: float | None, enabled: bool = True) -> None:
        self._title, self._total = title, total
        self._due = time.monotonic() + _PATIENCE_SECONDS if enabled else float("inf")
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def update(self, done: float, status: str = "") -> None:
        if time.monotonic() >= self._due:
            self._due = float("inf")
            if "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
                self._start()
        if self._bar is not None:
            self._bar.update(self._task, completed=done, status=status)

    def _start(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[status]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(self._title, total=self._total, status="")
        self._bar.start()
