import pytest

from farm.job.reader import read_job
from farm.plan import plan_job
from farm.run import in_this_process, run_sims
from farm.store import Store
from tests.farm.scenes import write_scene


@pytest.fixture(autouse=True)
def own_prefect_server(monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)


@pytest.fixture
def job(tmp_path):
    return write_scene(tmp_path)


@pytest.fixture
def simulate(job):
    """Run the scene's job in this process, with overrides, and return its results by id."""

    def run(*overrides, out="out"):
        report = run_sims(job, plan_job(read_job(job, overrides)), Store(job.parent / out), in_this_process)
        return {sim.id: sim for sim in report.sims}

    return run
