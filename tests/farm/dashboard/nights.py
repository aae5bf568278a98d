import subprocess
from contextlib import contextmanager

from tests.farm.hosts import started
from tests.farm.scenes import COMMAND

ODD = "<img src=x onerror=alert(1)> é"
TWITCH, BROKEN = "stability/form/twitch", "stability/form/broken"


@contextmanager
def served(results, *options, **environment):
    """The real command; yields its address."""
    with started(
        *COMMAND, "dashboard", results, "--port=0", *options, env=environment, stdout=subprocess.PIPE
    ) as server:
        yield server.stdout.readline().split()[-1]
