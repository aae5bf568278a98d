"""The warm child, with real faults: signals from outside stand for a crash or a hang within."""

import signal
import threading
from contextlib import closing

import pytest

from farm.flow.worker import Child, Limits
from farm.job.reader import read_job
from farm.plan import plan_job
from farm.store import Store
from tests.farm.scenes import sway, write_pc2


@pytest.fixture
def store(job):
    return Store(job.parent / "out")


@pytest.fixture
def child():
    with closing(Child(Limits())) as child:
        assert child.warm_up() is None
        yield child


def stage_of(job, *overrides):
    return plan_job(read_job(job, overrides))[0].stage


def test_a_child_outlasts_bad_input_and_runs_sim_after_sim(job, store, child):
    assert "has 8 frames" in child.run(stage_of(job, "shots.sway.frames=1-99"), store)
    for stage in (stage_of(job), stage_of(job, "fps=30")):
        assert child.run(stage, store) is None
        assert store.find(stage.kind, stage.key)["frames"] == 8
    assert child.alive


@pytest.mark.parametrize(
    ("fault", "words"), [(signal.SIGSEGV, "killed by SIGSEGV on frame"), (signal.SIGSTOP, "hung on frame")]
)
def test_a_crash_or_a_hang_comes_back_as_a_message(job, store, child, fault, words):
    write_pc2(job.parent / "sway.pc2", sway(2000))
    done = threading.Event()

    def strike_once_frames_flow():
        while not done.wait(0.01):
            if any(path.stat().st_size > 20_000 for path in store.root.glob("store/drafts/*/skirt.pc2*")):
                child.process.send_signal(fault)
                return

    child.limits = Limits(frame_seconds=4)
    threading.Thread(target=strike_once_frames_flow).start()
    try:
        assert words in child.run(stage_of(job), store)
    finally:
        done.set()
    assert not child.alive
    assert not list(store.root.glob("store/*/*"))


def test_too_much_memory_comes_back_as_a_message(job, store, child):
    child.limits = Limits(memory_share=1e-6)
    assert "outgrew" in child.run(stage_of(job), store)
    assert not child.alive
