"""Workers as the jobs of SLURM, PBS or LSF, through dask-jobqueue."""

import json
import logging
import math
import shlex
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Security

from farm.errors import FarmError
from farm.flow.mapping import MAP_VARIABLE
from farm.job.hosts import ClusterSection
from farm.run import Run

MEMORY_EACH = 2 * 2**30  # bytes for each core of a job
QUEUES = {"slurm": ("SLURMCluster", "sbatch"), "pbs": ("PBSCluster", "qsub"), "lsf": ("LSFCluster", "bsub")}


@contextmanager
def queue_cluster(section: ClusterSection, run: Run, scratch: Path) -> Iterator[Any]:
    """The scheduler has to listen on the network, so it speaks only TLS, with a key that is made for this run."""
    try:
        import dask_jobqueue
    except ImportError:
        raise FarmError("`cluster` needs dask-jobqueue; install drapefarm with its `cluster` extra") from None
    name, submit = QUEUES[section.type]
    if shutil.which(submit) is None:
        raise FarmError(f"`cluster.type: {section.type}` needs {submit} on the PATH; run the job on a submit host")
    logging.getLogger("dask_jobqueue").setLevel(logging.ERROR)
    options = options_of(section, run.store.root) | {"security": _security(scratch / "keys")}
    jobs = min(section.jobs, math.ceil(len(run.tasks) / section.cores))
    try:
        cluster = getattr(dask_jobqueue, name)(**options)
    except (OSError, RuntimeError) as error:
        raise FarmError(f"`cluster`: its scheduler did not start ({error}); check `cluster.host`") from None
    try:
        try:
            for _ in range(jobs):  # `scale` would submit them in the background, where a refusal is lost
                cluster.worker_spec.update(cluster.new_worker_spec())
            cluster.sync(cluster._correct_state)
        except RuntimeError as error:
            said = str(error).rpartition("stderr:")[2].strip()
            raise FarmError(f"{submit} refused the workers' job ({said}); check the job's `cluster` section") from None
        cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs, interval="10s")  # replaces jobs that reach their walltime
        yield cluster
    finally:
        with suppress(Exception):
            cluster.close(timeout=5)


def _security(folder: Path) -> Security:
    """As files that the jobs can read. dask-jobqueue's own would complain of being removed with their folder."""
    folder.mkdir(mode=0o700)
    made, cert, key = Security.temporary(), folder / "cert.pem", folder / "key.pem"
    cert.write_text(made.tls_ca_file)
    key.write_text(made.tls_worker_key)
    files = {"tls_ca_file": str(cert)}
    for role in ("scheduler", "worker", "client"):
        files |= {f"tls_{role}_cert": str(cert), f"tls_{role}_key": str(key)}
    return Security(require_encryption=True, **files)


def options_of(section: ClusterSection, out: Path) -> dict[str, Any]:
    minutes = math.ceil(section.walltime / 60)
    return {
        "job_name": "drapefarm",
        "cores": section.cores,
        "processes": 1,
        "memory": f"{section.memory or MEMORY_EACH * section.cores}B",
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}" + ("" if section.type == "lsf" else ":00"),
        "queue": section.queue,
        "project" if section.type == "lsf" else "account": section.account,
        "job_extra_directives": list(section.directives),
        "job_script_prologue": [*section.prologue, f"export {MAP_VARIABLE}={shlex.quote(json.dumps(section.map))}"],
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        "log_directory": str(out / "logs" / "workers"),
        "scheduler_options": {
            "host": section.host or socket.gethostname(),
            "dashboard": False,
            "dashboard_address": "127.0.0.1:0",
        },
        "silence_logs": "critical",
        **({"use_stdin": True} if section.type == "lsf" else {}),
    }
