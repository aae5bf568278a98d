"""Processes that a test starts, and ends."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil

SCHEDULER = [
    sys.executable,
    "-m",
    "distributed.cli.dask_scheduler",
    "--no-dashboard",
    "--dashboard-address=127.0.0.1:0",
]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(*command, env=None, **options):
    """At the end it is killed, with all that it has started."""
    with subprocess.Popen(list(map(str, command)), env=dict(os.environ) | (env or {}), text=True, **options) as process:
        try:
            yield process
        finally:
            for each in family(process) if process.poll() is None else ():
                with suppress(psutil.Error):
                    each.kill()


def family(process):
    return [(head := psutil.Process(process.pid)), *head.children(recursive=True)]


def children_of(process):
    """The processes under it that run sims."""
    found = []
    for each in family(process):
        with suppress(psutil.Error):
            found += [each] * ("farm.flow.child" in each.cmdline())
    return found


def from_prefect(url, kind):
    with urllib.request.urlopen(urllib.request.Request(f"{url}/{kind}/filter", method="POST")) as answer:
        return json.load(answer)
