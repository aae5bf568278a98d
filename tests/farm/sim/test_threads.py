import json
import threading
from pathlib import Path

import pytest

from farm.sim.read_ahead import AHEAD, read_ahead
from tests.farm.scenes import NO_PREROLL, spiked, write_pc2


def test_items_and_an_error_come_in_order_from_another_thread():
    def items():
        yield from ((number, threading.get_ident()) for number in range(10))
        raise ValueError("the eleventh")

    taken = []
    with pytest.raises(ValueError, match="eleventh"), read_ahead(items(), 2) as ahead:
        taken.extend(ahead)
    assert [number for number, thread in taken if thread != threading.get_ident()] == list(range(10))


def test_the_thread_keeps_only_a_little_ahead_and_ends_with_the_block():
    items, before = iter(range(100)), threading.active_count()
    with read_ahead(items, 2) as ahead:
        assert next(ahead) == 0
    assert (next(items) <= AHEAD + 1, threading.active_count()) == (True, before)


@pytest.mark.parametrize(
    ("keys", "kind"),
    [([], "pop"), ([NO_PREROLL, "solver.gravity={3: [0, -9.8, 0], 4: [0, -1e12, 0]}"], "explode")],
)
def test_threads_change_no_cache_finding_or_curve(simulate, job, keys, kind):
    def results(threads):
        sim = simulate(f"solver.threads={threads}", "output.body=true", *keys, out=f"out{threads}")["sway/form"]
        folder = Path(sim.caches["skirt"]["pc2"]).resolve().parent
        files = {file.name: file.read_bytes() for file in folder.rglob("*.*") if file.name != "record.json"}
        (health,) = json.loads((folder / "record.json").read_text())["health"]
        return sim.findings, health["curves"] | {"milliseconds": None}, files

    write_pc2(job.parent / "sway.pc2", spiked())
    alone = results(1)
    assert kind in [finding["kind"] for finding in alone[0]] and alone == results(2)
