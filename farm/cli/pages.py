"""The commands that show a folder of results as pages."""

import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from farm.cli.options import Folder, store_at
from farm.errors import FarmError, JobError

TOKEN_VARIABLE = "DRAPEFARM_TOKEN"


def dashboard(
    folder: Folder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")] = 8400,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="On any other than this, changes need a token.")
    ] = "127.0.0.1",
) -> None:
    """Serve a folder's results: what failed, what it looks like, and why."""
    import uvicorn

    from farm.dashboard.server import create_app, is_loopback

    if not folder.is_dir():
        raise JobError(f"{folder}: is no folder; give the one that a run has as its --out")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise FarmError(
            f"{host}:{port}: cannot be listened on ({error.strerror}); choose another --port or --host"
        ) from None
    address, port = listener.getsockname()[:2]
    given, on_loopback = os.environ.get(TOKEN_VARIABLE), is_loopback(address)
    token = given or (None if on_loopback else secrets.token_urlsafe(18))
    app = create_app(store_at(folder), token=token, on_loopback=on_loopback)
    print(f"The dashboard is at http://{f'[{host}]' if ':' in host else host}:{port}/", flush=True)
    if token:
        print(f"Changes need the token {f'in {TOKEN_VARIABLE}' if given else token}", flush=True)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def export(
    folder: Folder,
    to: Annotated[
        Path | None, typer.Option("--to", "--out", metavar="DIR", help="Default: `site`, in the folder.")
    ] = None,
    failures: Annotated[bool, typer.Option("--failures", help="Leave out the previews of sims that passed.")] = False,
) -> None:
    """Write the dashboard as a folder that opens from disk."""
    from farm.dashboard.export import export

    print(f"Open {export(store_at(folder), (to or folder / 'site').absolute(), with_passed=not failures)}")
