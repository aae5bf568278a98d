"""The process of a run's own Prefect server. Its password and other settings come in its environment."""

import asyncio
import os
import shutil
import signal
import socket
import sqlite3
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from farm.run.spawning import die_with_parent
from farm.store.memos import read_memo, write_memo
from rigs.garbage_collection import never_collected

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


def create_app() -> "ASGIApp":
    """Prefect's API and pages, closed to other sites' pages. Prefect itself asks for the password."""
    from prefect.server.api import server
    from prefect.settings import PREFECT_UI_ENABLED, temporary_settings
    from starlette.datastructures import Headers
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    api = server.create_app(final=True)

    @cache
    def pages() -> "ASGIApp":
        """Made at the first visit, since Prefect copies all their files, and most runs have no visitor."""
        with temporary_settings({PREFECT_UI_ENABLED: True}):
            return server.create_ui_app(ephemeral=False)

    async def answer(scope: "Scope", receive: "Receive", send: "Send") -> None:
        app: ASGIApp = api
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if headers.get("origin") not in (None, f"http://{headers['host']}"):
                refusal = PlainTextResponse("Calls are taken only from Prefect's own pages.", 403)
                app = refusal if scope["type"] == "http" else WebSocketClose()
            elif not scope["path"].startswith("/api/"):
                app = pages()
        await app(scope, receive, send)

    return TrustedHostMiddleware(answer, ["127.0.0.1", "localhost"])


def _create_database(file: Path) -> None:
    """Prefect's migrations take longer than all the rest of its start, so the user's cache remembers their result."""
    import prefect
    from prefect.server.database import provide_database_interface

    memo = f"database {prefect.__version__} {sqlite3.sqlite_version}", Path(prefect.__file__).parent
    if not (script := read_memo(*memo).get("script")):
        asyncio.run(provide_database_interface().create_db())
    with closing(sqlite3.connect(file)) as database:
        if script:
            database.executescript(script)
        else:
            write_memo(*memo, {"script": "\n".join(database.iterdump())})


def _serve(listener: socket.socket, home: str) -> None:
    def orphaned(*_: object) -> None:
        shutil.rmtree(home, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGHUP, orphaned)
    die_with_parent(signal.SIGHUP)
    os.chdir(home)  # away from the user's settings files
    with never_collected():
        import uvicorn

        app = create_app()
        _create_database(Path(home, "prefect.db"))
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
