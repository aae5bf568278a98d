"""What runs on a Dask worker. Each function gets its arguments as bytes, so that their paths can be mapped."""

import os
import pickle
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from distributed import get_worker

from farm.errors import Fault, Stopped
from farm.plan.stages import SimStage
from farm.run.flow.retries import RETRIED_FAULTS
from farm.run.supervisor import Limits, Supervisor
from farm.store.code_version import whole_version
from farm.store.result_store import Store

MOUNT_SECONDS = 5.0  # for a new file to show on a shared disk
IDLE_SECONDS = 20.0  # after which a child is taken to belong to a run that has ended
_MAP = "mount it there, or start the worker with --map THE/DRIVERS/FOLDER=ITS/OWN"


class _Idle(NamedTuple):
    run: str
    since: float
    supervisor: Supervisor


_idle: list[_Idle] = []
_lock = threading.Lock()


def admit(arguments: bytes) -> str | None:
    """Returns why this worker cannot take the run's sims; or else None, with the kernels loaded."""
    run, version, token, inputs = pickle.loads(arguments)
    if whole_version() != version:
        return "has other code, or other versions of its libraries, than the driver; install the same on both"
    deadline = time.monotonic() + MOUNT_SECONDS
    while not _is_seen(token):
        if time.monotonic() > deadline:
            return f"cannot see the output folder {token.parents[3]}; {_MAP}"
        time.sleep(0.5)
    if not os.access(token.parents[1], os.W_OK):
        return f"cannot write to the output folder {token.parents[3]}; check its permissions"
    if unseen := [path for path in inputs if not os.access(path, os.R_OK)]:
        return f"cannot see {unseen[0]}; {_MAP}"
    with suppress(Stopped), _supervisor(run) as supervisor:
        supervisor.warm_up(_stop_if_cancelled)  # a child that fails here fails again on its first sim, and reports it
    return None


def simulate(arguments: bytes) -> list[Fault | None]:
    """Run a batch's sims in turn, until its time is up or one has a fault that may be this host's."""
    run, stages, seconds, store, limits = pickle.loads(arguments)
    deadline, faults = time.monotonic() + seconds, []
    for stage in stages:
        faults.append(fault := _simulate_one(run, stage, store, limits))
        if time.monotonic() > deadline or (fault and fault.cause in RETRIED_FAULTS):
            break
    return faults


def _simulate_one(run: str, stage: SimStage, store: Store, limits: Limits) -> Fault | None:
    if unseen := [file.path for file in stage.inputs if not os.access(file.path, os.R_OK)]:
        return Fault("farm", f"{socket.gethostname()} cannot see {unseen[0]}; {_MAP}", host=socket.gethostname())
    with suppress(Stopped), _supervisor(run) as supervisor:
        return supervisor.run(stage, store, _stop_if_cancelled, limits)
    return Fault("killed", "the sim was cancelled")


def _is_seen(path: Path) -> bool:
    with suppress(OSError):
        return path.parent.name in os.listdir(path.parents[1]) and path.exists()  # noqa: PTH208  # listing refreshes NFS
    return False


@contextmanager
def _supervisor(run: str) -> Iterator[Supervisor]:
    """A child serves one run, since it holds on to the files and the plug-ins that it has loaded.

    A worker's threads last as long as it does, so any of them may start a child that another uses.
    """
    with _lock:
        for ended in [each for each in _idle if each.run != run and time.monotonic() - each.since > IDLE_SECONDS]:
            _idle.remove(ended)
            ended.supervisor.close()
        if warm := next((each for each in _idle if each.run == run), None):
            _idle.remove(warm)
    supervisor = warm.supervisor if warm else Supervisor()
    try:
        yield supervisor
    except BaseException:
        supervisor.close()
        raise
    with _lock:
        _idle.append(_Idle(run, time.monotonic(), supervisor))


def _stop_if_cancelled(_: int) -> None:
    """Dask cannot stop a thread. It only marks the task, when the driver cancels it or dies."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed"):
        raise Stopped
