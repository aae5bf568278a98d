"""The Prefect server that a run talks to: the user's, or else one of its own that lasts as long as the run.

Prefect's temporary server is no use here: SIGTERM orphans it, and it hangs on Ctrl-C.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from farm.errors import FarmError
from farm.flow.processes import die_with_parent, spawn

START_SECONDS = 300

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_SERVER = {"PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
# A server for one run schedules nothing and nobody looks at it, so these would only poll.
_IDLE = ("SCHEDULER", "LATE_RUNS", "PAUSE_EXPIRATIONS", "CANCELLATION_CLEANUP", "FOREMAN", "REPOSSESSOR", "TRIGGERS")
_BRIEF = {"PREFECT_UI_ENABLED": "false", **{f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _IDLE}}


@contextmanager
def prefect_server(*, lasting: bool = False, port: int = 0) -> Iterator[Callable[[], None]]:
    """Point Prefect, which must not be imported yet, at a server. Yields a function that waits until it answers.

    A `lasting` one has its schedules and its pages.
    """
    os.environ.update(_NO_TELEMETRY)
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "INFO" if os.environ.get("PREFECT_API_URL") else "ERROR")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the report says it better
    if os.environ.get("PREFECT_API_URL"):
        yield _expect_users_server
        return
    with tempfile.TemporaryDirectory(prefix="drapefarm-prefect-", ignore_cleanup_errors=True) as home:
        log = Path(home, "server.log")
        with _listener(port) as listener, log.open("wb") as output:
            os.environ["PREFECT_HOME"] = home
            os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
            end = listener.fileno()
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            pages = {"PREFECT_UI_STATIC_DIRECTORY": f"{home}/pages", "PREFECT_UI_API_URL": "/api"}
            server = spawn(
                __name__, str(end), home, env=_SERVER | (pages if lasting else _BRIEF), pass_fds=[end], **streams
            )
        try:
            yield partial(_expect_own_server, server, log)
        finally:
            _finish_talking()
            server.kill()  # its database goes with its folder, so there is nothing to shut down gently
            server.wait()


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FarmError(f"127.0.0.1:{port}: cannot be listened on ({error.strerror}); choose another --port") from None


def _health() -> Exception | None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        return client.api_healthcheck()


def _expect_users_server() -> None:
    try:
        problem = _health()
    except Exception as error:  # a malformed address, or a server of another version
        problem = error
    if problem:
        raise FarmError(
            f"PREFECT_API_URL={os.environ['PREFECT_API_URL']}: no Prefect server answers there ({problem}); "
            "start it, or unset the variable to let drapefarm run its own"
        )


def _expect_own_server(server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if _health() is None:
            return
        time.sleep(0.2)
    last = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise FarmError(f"the Prefect server did not start ({last}); set PREFECT_API_URL, or use `drapefarm sim`")


def _finish_talking() -> None:
    """Prefect sends events and logs in the background, and would keep trying at exit with the server gone."""
    if "prefect.events.worker" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=2)


def _serve(listener: socket.socket, home: str) -> None:
    def orphaned(*_: object) -> None:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGHUP, orphaned)
    die_with_parent(signal.SIGHUP)
    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.Server(uvicorn.Config(create_app(final=True), log_level="error")).run([listener])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
