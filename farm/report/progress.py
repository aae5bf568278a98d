"""Progress on standard error: a bar on a terminal, and a plain line for each sim."""

import sys
from typing import Self

from rich import progress

from farm.report.results import SimResult
from farm.report.tables import console_on, printable, verdict


class Progress:
    def __init__(self, total: int) -> None:
        self._console = console_on(sys.stderr)
        self._total, self._done = total, 0
        self._said: set[str] = set()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("sims", total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)

    def frame(self, sim_id: str, number: int) -> None:
        self._bar.update(self._task, description=f"{printable(sim_id)}, frame {number}")

    def finished(self, sim: SimResult) -> None:
        for warning in sim.warnings:
            if warning not in self._said:
                self._said.add(warning)
                self.say(f"warning: {warning}")
        if sim.reused:  # it took no time, so it must not count towards the estimate
            self._total -= 1
        else:
            self._done += 1
            self.say(f"[{self._done}/{self._total}] {sim.id}: {sim.status}" + f": {verdict(sim)}".rstrip(": "))
        self._bar.update(self._task, completed=self._done, total=self._total)
