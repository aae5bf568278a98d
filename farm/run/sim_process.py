"""The warm child process: it loads the kernels once, then runs each sim that it is sent.

It writes the number of each frame to one pipe as it starts on it, and answers on another with None or the sim's fault.
"""

import faulthandler
import os
import signal
import sys
from array import array
from contextlib import suppress
from multiprocessing.connection import Connection

from farm.errors import FarmError, Fault
from farm.run.spawning import die_with_parent
from farm.run.thread_limits import one_thread


def serve(parent: Connection, frames: int) -> None:
    from farm.run.warm_up import warm_up

    def on_frame(number: int) -> None:
        os.write(frames, array("q", [number]))

    try:
        run_sim = warm_up(lambda _: None)
    except FarmError as problem:
        parent.send(Fault("farm", str(problem)))
        return
    parent.send(None)
    with suppress(EOFError, ConnectionError):
        while True:
            stage, store = parent.recv()
            parent.send(run_sim(stage, store, on_frame))


if __name__ == "__main__":
    die_with_parent(signal.SIGKILL)
    one_thread()
    faulthandler.enable()  # so that the log of a crash says where, and on SIGUSR1 that of a hang
    faulthandler.register(signal.SIGUSR1)
    serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
