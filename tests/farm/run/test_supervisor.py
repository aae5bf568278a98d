"""The warm child, with real faults: signals from outside stand for a crash or a hang within."""

import signal
from contextlib import closing, suppress

import pytest

from farm.errors import Stopped
from farm.job.reader import read_job
from farm.plan.planner import plan_job
from farm.run.driver import Request, run_request
from farm.run.supervisor import Limits, Supervisor
from farm.store.result_store import Store
from tests.farm.scenes import drapefarm, sims_of, sway, write_pc2


@pytest.fixture
def store(job):
    return Store(job.parent / "out")


@pytest.fixture
def supervisor():
    with closing(Supervisor()) as supervisor:
        yield supervisor


def stage_of(job, *overrides):
    return plan_job(read_job(job, overrides))[0].stage


def idle(_):
    pass


def test_a_child_outlasts_bad_input_and_runs_sim_after_sim(job, store, supervisor):
    fault = supervisor.run(stage_of(job, "shots.sway.frames=1-99"), store, idle, Limits())
    assert (fault.cause, "has 8 frames" in fault.message) == ("input", True)
    child = supervisor.process.pid
    for stage in (stage_of(job), stage_of(job, "fps=30")):
        assert supervisor.run(stage, store, idle, Limits()) is None
        assert store.find(stage.kind, stage.key)["frames"] == 8
    assert supervisor.process.pid == child


@pytest.mark.parametrize(
    ("blow", "cause", "words"),
    [
        (signal.SIGSEGV, "crash", "killed by SIGSEGV on frame"),
        (signal.SIGKILL, "killed", "killed by SIGKILL on frame"),
        (signal.SIGSTOP, "hang", "hung on frame"),
    ],
)
def test_a_crash_or_a_hang_comes_back_with_its_cause_its_log_and_its_last_frame(
    job, store, supervisor, blow, cause, words
):
    write_pc2(job.parent / "sway.pc2", sway(2000))
    struck = []

    def strike(frame):
        if frame >= 5 and not struck:
            struck.append(supervisor.process.send_signal(blow))

    fault = supervisor.run(stage_of(job), store, strike, Limits(hang=5))
    assert (fault.cause, words in fault.message, fault.last_frame >= 5) == (cause, True, True)
    assert ("pipeline.py" in fault.log) == (cause == "crash")
    assert {each.parent.name for each in store.root.glob("store/*/*")} == {"collision_body", "dressing", "garment"}


def test_a_sim_that_is_called_off_takes_its_process_with_it(job, store, supervisor):
    write_pc2(job.parent / "sway.pc2", sway(2000))
    children = set()

    def call_off(frame):
        children.add(supervisor.process)
        if frame > 0:
            raise Stopped

    with pytest.raises(Stopped):
        supervisor.run(stage_of(job), store, call_off, Limits())
    assert [child.returncode for child in children] == [-signal.SIGKILL]


def test_too_much_memory_is_an_error_with_a_log(job):
    done = drapefarm("sim", job, "--out", job.parent / "out", "--json", "--set=farm.memory=20MB")
    sim = sims_of(done)["sway/form"]
    assert (done.returncode, sim["status"], sim["cause"]) == (3, "error", "memory")
    assert "outgrew its 20 MB" in sim["message"]
    assert sim["message"] in (job.parent / sim["log"]).read_text()


def test_an_interrupt_that_a_library_swallows_still_stops_the_run(job, store):
    def executor(run):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        run.stop_if_due()

    assert (
        run_request(Request(job, store), executor, lambda _: None).sims[0].message.startswith("The run was interrupted")
    )
