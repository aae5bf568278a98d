import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from farm.flow.prefect_server import prefect_server
from farm.in_process import in_this_process
from farm.request import Request, fulfil
from farm.store import Store
from tests.farm.scenes import write_scene


@pytest.fixture(autouse=True)
def own_prefect_server(monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)


@pytest.fixture(scope="session")
def prefect():
    """The environment of a user who has a Prefect server. Sharing one saves most of a short run's time."""
    with (
        patch.object(os, "environ", {k: v for k, v in os.environ.items() if k != "PREFECT_API_URL"}),
        ExitStack() as stack,
    ):
        stack.enter_context(prefect_server())
        environment, server = {name: os.environ[name] for name in ("PREFECT_API_URL", "no_proxy")}, stack.pop_all()
    with server:
        yield environment


@pytest.fixture
def job(tmp_path):
    return write_scene(tmp_path)


@pytest.fixture
def simulate(job):
    """Run the scene's job in this process, with overrides, and return its results by id."""

    def run(*overrides, out="out"):
        report = fulfil(Request(job, Store(job.parent / out), overrides=overrides), in_this_process, lambda _: None)
        return {sim.id: sim for sim in report.sims}

    return run
