"""The executor of `drapefarm run`. Prefect and Dask are imported only once there is something to run."""

from dataclasses import dataclass

from farm.flow import worker
from farm.flow.prefect_server import prefect_server
from farm.kernel_cache import is_filled
from farm.run import COMPILING, Run


@dataclass(frozen=True)
class OnTheFarm:
    workers: int | None
    scheduler: str | None

    def __call__(self, run: Run) -> None:
        """The server, the cluster and the kernels all take a while to start, and start side by side."""
        run.progress.say("Starting Prefect and Dask.")
        with prefect_server() as wait_for_server:
            from farm.flow.cluster import dask_client

            with dask_client(self.scheduler, self.workers, len(run.pending)) as (client, slots):
                if not self.scheduler and not is_filled():
                    run.progress.say(COMPILING)
                warming = [client.submit(worker.warm_up, pure=False) for _ in range(slots)]
                from farm.flow.sims_flow import outcome, run_flow

                wait_for_server()
                for future in warming:  # a child that fails here fails again, and then says so, with its first sim
                    outcome(future, run.interrupted)
                run_flow(run, client, slots)
