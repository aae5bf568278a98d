"""The Prefect flow. Each sim is a task in the driver that hands its work to Dask and waits."""

import queue
import threading
from contextlib import suppress
from typing import Any
from uuid import UUID

from distributed import Client, Future, KilledWorker
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from farm.flow import worker
from farm.flow.order import longest_first
from farm.run import Run
from farm.stages.keyed import SimStage

_POLL_SECONDS = 0.5


def run_flow(run: Run, client: Client, slots: int) -> None:
    stages: dict[str, SimStage] = {}
    problems: dict[str, str | None] = {}
    stop = threading.Event()

    @task(name="sim", task_run_name="{sim_id}", cache_policy=NO_CACHE, persist_result=False)
    def sim(sim_id: str) -> State[Any]:
        problems[sim_id] = outcome(client.submit(worker.simulate, stages[sim_id], run.store, pure=False), stop)
        return Failed(message=problems[sim_id]) if problems[sim_id] else Completed()

    @flow(name="drapefarm", task_runner=ThreadPoolTaskRunner(max_workers=slots), persist_result=False)
    def sims(job: str) -> None:
        # No more are in flight than there are slots: Dask blames a dead worker on the tasks in its queue, too.
        done: queue.SimpleQueue[PrefectFuture[Any]] = queue.SimpleQueue()
        in_flight: dict[UUID, str] = {}
        try:
            while run.pending:
                waiting = [sim for sim in longest_first(run.pending) if sim[0] not in in_flight.values()]
                for sim_id, stages[sim_id] in waiting[: slots - len(in_flight)]:
                    future = sim.submit(sim_id)
                    in_flight[future.task_run_id] = sim_id
                    future.add_done_callback(done.put)
                sim_id = in_flight.pop((future := done.get()).task_run_id)
                run.finish(stages[sim_id], problems.pop(sim_id, f"its Prefect task ended as {future.state}"))
        finally:
            stop.set()

    sims(str(run.job))


def outcome(future: Future, stop: threading.Event) -> str | None:
    """What a worker answers, or why it does not."""
    try:
        while not stop.is_set():
            with suppress(TimeoutError):
                return future.result(timeout=_POLL_SECONDS)
        future.cancel()
    except KilledWorker:
        return "every worker that took this sim died; check the hosts' memory, then run the job again"
    except Exception as error:
        return f"Dask could not run it ({type(error).__name__}: {error}); workers need this release of drapefarm"
    return "the run was stopped"
