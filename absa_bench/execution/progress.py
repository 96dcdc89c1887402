"""Progress on standard error: bars on a terminal, occasional lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

_SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, emoji=False, highlight=False)
        self._bars = Bars(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            speed_estimate_period=300,
            disable=not (shown and self._console.is_terminal),
        )

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def bar(self, description: str, total: int) -> Iterator[Callable[..., None]]:
        """Show a bar, and yield the function that moves it by a number of steps."""
        task = self._bars.add_task(description, total=total)
        done, last_line = 0, time.monotonic()

        def advance(steps: int = 1) -> None:
            nonlocal done, last_line
            done += steps
            self._bars.advance(task, steps)
            if self._bars.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                self.say(f"{description}: {done}/{total}")
                last_line = time.monotonic()

        self._bars.start()
        try:
            yield advance
        finally:
            self._bars.remove_task(task)
            if not self._bars.disable and not self._bars.tasks:
                self._bars.stop()
