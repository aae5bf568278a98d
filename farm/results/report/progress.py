"""Progress on standard error: a bar on a terminal, and a plain line for each sim."""

import sys
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from farm.job.quantities import time_in_words
from farm.results.report.wording import counts_in_words, printable, verdict
from farm.results.sim_result import SimResult

if TYPE_CHECKING:
    from rich import progress


class Progress:
    """The time left is estimated from the sims' expected costs, and from the pace of those that have finished."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._costs: dict[str, float] = {}  # of the sims that are still to finish
        self._total, self._spent, self._whole = 0, 0.0, 0.0
        self._since: float | None = None
        self._said: set[str] = set()
        self._bar = _bar() if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    @property
    def seconds_left(self) -> float | None:
        if self._since is None or not self._spent:
            return None
        return max(self._whole / self._spent - 1, 0) * (time.monotonic() - self._since)

    def expect(self, costs: dict[str, float]) -> None:
        self._costs, self._total, self._whole = costs, len(costs), sum(costs.values())
        self.show()

    def started(self) -> None:
        """Start the clock when the first sim starts. The time before that says nothing of the pace."""
        self._since = self._since or time.monotonic()

    def say(self, line: str) -> None:
        with suppress(OSError):  # a log that is full or gone must not end the run
            if self._bar:
                self._bar.console.print(printable(line), soft_wrap=True)
            else:
                print(printable(line), file=sys.stderr, flush=True)

    def show(self, doing: str = "") -> None:
        if self._bar:
            parts = self._position(), counts_in_words(self.counts), printable(doing)
            description = "; ".join(filter(None, parts))
            self._bar.update(*self._bar.task_ids, description=description, completed=self._spent, total=self._whole)

    def finished(self, sim: SimResult) -> None:
        for warning in sim.warnings:
            if warning not in self._said:
                self._said.add(warning)
                self.say(f"warning: {warning}")
        self.counts[sim.status] += 1
        if (cost := self._costs.pop(sim.id, None)) is not None:
            self._spent += cost
            self.say(f"[{self._position()}] {sim.id}: {sim.status}" + f": {verdict(sim)}".rstrip(": "))
        elif sim.status == "error":
            self.say(f"{sim.id}: error: {sim.message}")
        self.show()

    def _position(self) -> str:
        left = self.seconds_left if self._costs else None
        return f"{self._total - len(self._costs)}/{self._total}" + (f", {time_in_words(left)} left" if left else "")


def _bar() -> "progress.Progress":
    from rich import progress  # slow to import, and a farm has no terminal
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(file=sys.stderr, markup=False, highlight=False, emoji=False),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    return bar
