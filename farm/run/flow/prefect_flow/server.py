"""The Prefect server that a run talks to: the user's, or else one of its own that lasts as long as the run.

Prefect's temporary server is no use here: SIGTERM orphans it, and it hangs on Ctrl-C.
"""

import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from farm.errors import FarmError
from farm.run.spawning import spawn
from rigs.garbage_collection import never_collected

START_SECONDS = 300

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_API_DATABASE_MIGRATE_ON_START": "false",  # its process makes the database
    "PREFECT_UI_ENABLED": "false",  # until the first visit
    "PREFECT_UI_API_URL": "/api",
}
# A server for one run schedules nothing, so these would only poll.
_IDLE = ("SCHEDULER", "LATE_RUNS", "PAUSE_EXPIRATIONS", "CANCELLATION_CLEANUP", "FOREMAN", "REPOSSESSOR", "TRIGGERS")
_BRIEF = {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in (*_IDLE, "CLEANUP_RECONCILER")}


class PrefectServer(NamedTuple):
    wait: Callable[[], None]  # until it answers
    folder: Path  # the working folder for a process that imports Prefect, which reads settings files from there
    pages_hint: str | None = None  # a line that says how to open its pages


@contextmanager
def prefect_server(*, is_long_lived: bool = False, port: int = 0) -> Iterator[PrefectServer]:
    """Point Prefect, which must not be imported yet, at a server. Only a long-lived one runs schedules.

    The user's settings are for the user's server. Ours, and its clients, take none from the environment, a profile,
    `.env`, prefect.toml or pyproject.toml, which may name a studio's database, broker or API key.
    """
    os.environ.update(_NO_TELEMETRY)
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "INFO" if os.environ.get("PREFECT_API_URL") else "ERROR")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # the report has the errors
    if os.environ.get("PREFECT_API_URL"):
        yield PrefectServer(_check_users_server, Path())
        return
    with tempfile.TemporaryDirectory(prefix="drapefarm-prefect-", ignore_cleanup_errors=True) as home:
        log, password_file = Path(home, "server.log"), Path(home, "password")  # only the user can enter the folder
        password_file.write_text(password := f"drapefarm:{secrets.token_urlsafe(24)}")
        with _listener(port) as listener, log.open("wb") as output:
            address, end = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
            _replace_settings(PREFECT_HOME=home, PREFECT_API_URL=f"{address}/api", PREFECT_API_AUTH_STRING=password)
            os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            own = {"PREFECT_SERVER_API_AUTH_STRING": password, "PREFECT_UI_STATIC_DIRECTORY": f"{home}/pages"}
            settings = _SERVER | own | ({} if is_long_lived else _BRIEF)
            server = spawn(
                "farm.run.flow.prefect_flow.server_process", str(end), home, env=settings, pass_fds=[end], **streams
            )
        try:
            with chdir(home), never_collected():
                import_module("prefect.context")  # which reads the settings
            pages_hint = f"Prefect's pages are at {address}/ and their password is in {password_file}"
            yield PrefectServer(partial(_wait_for_own_server, server, log), Path(home), pages_hint)
        finally:
            _drain_background_workers()
            server.kill()  # its database goes with its folder, so there is nothing to shut down gently
            server.wait()


def _replace_settings(**ours: str) -> None:
    """Replace all of Prefect's variables but its logging levels. Prefect reads their names in either case."""
    for name in list(os.environ):
        if name.upper().startswith("PREFECT_") and not re.fullmatch(r"PREFECT_LOGGING_\w*LEVEL", name):
            del os.environ[name]
    os.environ.update(_NO_TELEMETRY | ours)


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FarmError(f"127.0.0.1:{port}: cannot be listened on ({error.strerror}); choose another --port") from None


def _health() -> Exception | None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        return client.api_healthcheck()


def _check_users_server() -> None:
    try:
        problem = _health()
    except Exception as error:  # a malformed address, or a server of another version
        problem = error
    if problem:
        raise FarmError(
            f"PREFECT_API_URL={os.environ['PREFECT_API_URL']}: no Prefect server answers there ({problem}); "
            "start it, or unset the variable to let drapefarm run its own"
        )


def _wait_for_own_server(server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if _health() is None:
            return
        time.sleep(0.2)
    last = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise FarmError(f"the Prefect server did not start ({last}); set PREFECT_API_URL, or use `drapefarm sim`")


def _drain_background_workers() -> None:
    """Prefect sends events and logs in the background, and would keep trying at exit with the server gone."""
    if "prefect.events.worker" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=2)
