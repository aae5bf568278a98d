"""The executor of `drapefarm run`. Prefect and Dask are imported only once there is something to run."""

from dataclasses import dataclass

from farm.run.flow.prefect_flow.server import prefect_server
from farm.run.flow.tls import Tls
from farm.run.run_state import Run
from farm.store.kernel_cache import COMPILING, is_filled
from rigs.garbage_collection import never_collected

WAIT_SECONDS, QUEUE_SECONDS = 120.0, 12 * 3600.0  # for a worker, and for a queue to start one


@dataclass(frozen=True)
class FlowExecutor:
    workers: int | None = None
    scheduler: str | None = None
    tls: Tls | None = None

    def __call__(self, run: Run) -> None:
        """The server, the cluster and the kernels all take a while to start, and start side by side."""
        run.progress.say("Starting Prefect and Dask.")
        is_queued = run.source.job.cluster is not None and not self.scheduler
        with prefect_server() as server, run.store.draft() as scratch:
            with never_collected():
                from farm.run.flow.dask_cluster.client import dask_client
                from farm.run.flow.dask_cluster.worker_pool import WorkerPool

            (scratch / "token").touch()
            with dask_client(run, scratch, self.workers, self.scheduler, self.tls) as (client, jobs):
                if not (self.scheduler or is_queued or is_filled()):
                    run.progress.say(COMPILING)
                wait_seconds = run.settings.wait or (QUEUE_SECONDS if is_queued else WAIT_SECONDS)
                pool = WorkerPool(run, client, jobs, scratch / "token", self.workers, wait_seconds)
                with never_collected():
                    from farm.run.flow.prefect_flow.sims_flow import run_flow

                server.wait()
                if server.pages_hint:
                    run.progress.say(server.pages_hint)
                run_flow(run, pool)
