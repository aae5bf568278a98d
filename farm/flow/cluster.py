"""A Dask client, on the user's scheduler or on a local cluster that lasts as long as the run."""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from farm.errors import FarmError

CONNECT_SECONDS = 10
WORKER_SECONDS = 120


@contextmanager
def dask_client(scheduler: str | None, workers: int | None, sims: int) -> Iterator[tuple[Client, int]]:
    """Yields the client, and how many sims to keep in flight: never more than there are threads to run them."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what goes wrong comes back as a sim's error
    with ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(_connect(scheduler))
        else:
            with _deaf_to_ctrl_c():
                cluster = stack.enter_context(_local_cluster(min(workers or CPU_COUNT, sims)))
            client = stack.enter_context(Client(cluster, set_as_default=False))
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise FarmError(f"{client.scheduler.address}: has no workers; start some with `dask worker`") from None
        threads = sum(client.nthreads().values())
        yield client, min(threads, workers or threads, sims)


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FarmError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}); check the address"
        ) from None


@contextmanager
def _local_cluster(workers: int) -> Iterator[LocalCluster]:
    # The workers only wait on their children, so profiling them and watching their memory would tell nothing.
    settings = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "500ms"}
    with (
        tempfile.TemporaryDirectory(prefix="drapefarm-dask-", ignore_cleanup_errors=True) as scratch,
        dask.config.set(settings | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            dashboard=False,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Threads and processes that start here inherit the mask, so only the driver hears the terminal and cleans up."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
