"""The one error that a bad input file raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class InputError(Exception):
    """A file cannot be used. The message names the file, the place in it and the remedy."""

    @classmethod
    def at(cls, path: Path, problem: str, remedy: str, *, line: int | None = None) -> "InputError":
        place = f"{path}, line {line}" if line else path
        return cls(f"{place}: {problem}. {remedy}.")


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """Open a file that must exist and hold something."""
    try:
        with path.open("rb") as file:
            start = file.peek(64)
            if not start:
                raise InputError.at(path, "the file is empty", "Export it again")
            if start.startswith(b"version https://git-lfs"):
                raise InputError.at(path, "this is a Git LFS pointer, not the file itself", "Run `git lfs pull`")
            yield file
    except FileNotFoundError:
        raise InputError.at(path, "no such file", "Check the path") from None
    except OSError as error:
        raise InputError.at(path, f"cannot be read ({error.strerror})", "Check the path and its permissions") from None
