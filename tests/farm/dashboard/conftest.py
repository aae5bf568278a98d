import shutil

import pytest

from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store
from tests.farm.dashboard.browsers import opened
from tests.farm.dashboard.nights import ODD
from tests.farm.scenes import spiked, still, write_pc2, write_scene


@pytest.fixture(scope="session")
def two_nights(tmp_path_factory):
    """On the second, one clip has got a spike and one is broken; a shot with an awkward name is repaired."""
    show = tmp_path_factory.mktemp("show")
    job, clips = write_scene(show), show / "clips"
    clips.mkdir()
    for name, frames in (("walk", 30), ("twitch", 24), ("broken", 4)):
        write_pc2(clips / f"{name}.pc2", still(frames))
    write_pc2(show / "spiked.pc2", spiked())
    job.write_text(
        job.read_text().replace("  sway:", f"  '{ODD}':\n    repair: true").replace("sway.pc2", "spiked.pc2")
    )
    request = Request(
        job, Store(show / "out"), overrides=["stability={clips: clips/*.pc2, preroll: {blend: 2, settle: 2}}"]
    )
    run_request(request, run_locally, lambda _: None)
    write_pc2(clips / "twitch.pc2", spiked())
    (clips / "broken.pc2").write_text("no cache")
    run_request(request, run_locally, lambda _: None)
    return show / "out"


@pytest.fixture
def page():
    with opened("chromium") as page:
        yield page


@pytest.fixture
def results(two_nights, tmp_path):
    return shutil.copytree(two_nights, tmp_path / "results", symlinks=True)
