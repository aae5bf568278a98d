"""A Dask client: on the user's scheduler, on a queue's jobs, or on a local cluster that lasts as long as the run."""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from farm.errors import FarmError
from farm.flow.executor import OnTheFarm, Tls
from farm.run import Run

CONNECT_SECONDS = 10
# Workers only wait on their children, so profiling them, watching their memory and balancing it would tell nothing.
QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
}


@contextmanager
def dask_client(farm: OnTheFarm, run: Run, scratch: Path) -> Iterator[Client]:
    """`scratch` is a folder in the store, for what a queue's jobs have to read."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what goes wrong comes back as a sim's error
    with ExitStack() as stack:
        if farm.scheduler:
            client = _connect(farm.scheduler, farm.tls)
        else:
            stack.enter_context(dask.config.set(QUIET))
            with _deaf_to_ctrl_c():
                if queue := run.source.job.cluster:
                    from farm.flow.job_queue import queue_cluster

                    cluster = stack.enter_context(queue_cluster(queue, run, scratch))
                else:
                    cluster = stack.enter_context(_local_cluster(min(farm.workers or CPU_COUNT, len(run.tasks))))
            client = Client(cluster, set_as_default=False)
        stack.callback(_close, client)
        yield client


def security_of(tls: Tls | None) -> Security | None:
    """Without `tls`, Dask's own configuration applies."""
    if tls is None:
        return None
    files = {f"tls_{role}_{part}": getattr(tls, part) for role in ("client", "worker") for part in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=tls.ca, **files)


def _connect(address: str, tls: Tls | None) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False, security=security_of(tls))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        remedy = "the address and the certificates" if tls or address.startswith("tls") else "the address"
        raise FarmError(f"--scheduler {address}: no Dask scheduler answers there ({error}); check {remedy}") from None


def _close(client: Client) -> None:
    with suppress(OSError, TimeoutError):
        client.close(timeout=2)


@contextmanager
def _local_cluster(workers: int) -> Iterator[LocalCluster]:
    with (
        tempfile.TemporaryDirectory(prefix="drapefarm-dask-", ignore_cleanup_errors=True) as scratch,
        dask.config.set({"temporary-directory": scratch}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Threads and processes that start here inherit the mask, so only the driver hears the terminal and cleans up."""
    resource_tracker.ensure_running()  # or it starts with the first worker, and unblocks the signal as it does
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
