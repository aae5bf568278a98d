"""Stability checks. Each watches the frames go by and remembers the first bad one of each garment."""

from collections.abc import Callable, Sequence

import numpy as np

from farm.checks.explode import Explode
from farm.checks.poke_through import PokeThrough
from farm.checks.scene import Check, Finding, Frame, Scene
from farm.checks.slip import Slip
from farm.checks.snag import Snag
from farm.checks.tangle import Tangle

# Explode is not among them: it also watches the preroll, and the others may count on the frames that it lets by.
CHECKS: tuple[Callable[[Scene], Check], ...] = (Snag, PokeThrough, Tangle, Slip)


class Inspection:
    """Every check, on one sim."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._explode = Explode(scene)
        self._checks = [check(scene) for check in CHECKS]

    def watch(self, number: int, body: np.ndarray, cloth: Sequence[np.ndarray], in_shot: bool = True) -> None:
        """Look at the next frame. Its points are relative to any one origin near the body."""
        frame = Frame(self._scene, number, body, cloth)
        self._explode.watch(frame)
        if in_shot and not self.exploded:
            for check in self._checks:
                check.watch(frame)

    @property
    def exploded(self) -> bool:
        return bool(self._explode.findings)

    @property
    def findings(self) -> list[Finding]:
        """The earliest first."""
        found = [finding for check in (self._explode, *self._checks) for finding in check.findings.values()]
        return sorted(found, key=lambda finding: finding.frame)
