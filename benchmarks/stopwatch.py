"""The CPU time that is spent within chosen functions."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

Place = tuple[Any, str]  # a class or a module, and the name of a function in it


class Stopwatch(ExitStack):
    """Times the functions until it is closed."""

    def __init__(self, places: Iterable[Place]) -> None:
        super().__init__()
        self.seconds = 0.0
        for owner, name in places:
            self.enter_context(patch.object(owner, name, self.timed(getattr(owner, name))))

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            started = time.process_time()
            result = function(*arguments, **options)
            self.seconds += time.process_time() - started
            return result

        return call
