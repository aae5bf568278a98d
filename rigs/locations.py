"""The user's cache folder."""

import os
import tempfile
from pathlib import Path

from rigs.errors import InputError


def cache_folder() -> Path:
    """A writable folder for what can be rebuilt. Farm accounts often have no home that they may write to."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "drapefarm"  # noqa: PTH111
    for folder in (home, Path(tempfile.gettempdir()) / f"drapefarm-{os.getuid()}"):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        # Compiled kernels are code, so someone else's folder will not do.
        if folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK):
            return folder
    raise InputError(f"cannot write to {home} or to the temporary folder; set XDG_CACHE_HOME to a folder of your own")
