"""`drapefarm run` and `demo`, through real Prefect and Dask."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from tests.farm.hosts import children_of, from_prefect, running, started, wait_for
from tests.farm.scenes import COMMAND, drapefarm, sims_of, spiked, sway, write_pc2


@contextmanager
def busy_run(job, frames):
    """A run on one worker that is in the middle of its only sim, and all of its processes."""
    write_pc2(job.parent / "sway.pc2", sway(frames))
    command = [*COMMAND, "run", job, "--out", job.parent / "out", "--json"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **streams) as driver:
        try:
            wait_for(lambda: driver.poll() is not None or list(job.parent.glob("out/store/drafts/*/points.bin")))
            assert driver.poll() is None, driver.stderr.read()
            yield driver, psutil.Process(driver.pid).children(recursive=True)
        finally:
            driver.kill()


@pytest.mark.slow
def test_a_stability_pass_of_real_costumes_over_real_mocap(shared_data, tmp_path, prefect):
    pinned = {"constraints": [{"type": "pin", "where": {"top": 0.012}}]}
    job = {
        "garments": {
            "skirt": {"mesh": "${DATA}/garments/slim_skirt.obj", "fabric": "cotton", **pinned},
            "shirt": {"mesh": "${DATA}/garments/heavy_shirt.obj", "fabric": "jersey"},
        },
        "characters": {
            "slim": {"body": "${DATA}/bodies/slim.glb", "wears": ["skirt"]},
            "heavy": {"body": "${DATA}/bodies/heavy.glb", "wears": ["shirt"]},
        },
        "stability": {"clips": ["${DATA}/mocap/cmu/0[29]_01.bvh"], "max_frames": 16},
        "output": {"caches": ["usd", "pc2"]},
    }
    (tmp_path / "job.yaml").write_text(json.dumps(job))

    def sims(command, out, *options):
        environment = os.environ | prefect | {"DATA": str(shared_data)}
        return sims_of(
            drapefarm(command, tmp_path / "job.yaml", "--out", tmp_path / out, "--json", *options, env=environment)
        )

    first = sims("run", "farm", "--workers", 2)
    assert list(first) == [f"stability/{body}/{clip}" for body in ("slim", "heavy") for clip in ("02_01", "09_01")]
    assert [(sim["status"], sim["frames"], sim["reused"]) for sim in first.values()] == [("passed", 16, False)] * 4
    assert sims("run", "farm") == {name: sim | {"reused": True} for name, sim in first.items()}

    ((name, alone),) = sims("sim", "alone", "--only", "*/slim/09_01").items()
    for kind, path in alone["caches"]["skirt"].items():
        assert Path(path).read_bytes() == Path(first[name]["caches"]["skirt"][kind]).read_bytes()


def test_the_demo(tmp_path, prefect):
    options = "--only", "*/walk", "--only", "no_belt/*", "--set", "stability.max_frames=8"
    done = drapefarm("demo", "--out", tmp_path, *options, env=os.environ | prefect)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 sims: 2 passed, 1 waived" in done.stdout
    assert done.stdout.endswith(f"drapefarm dashboard {tmp_path}\n")
    assert all((tmp_path / f"caches/stability/slim/walk/{name}.usdc").is_file() for name in ("skirt", "long"))
    assert (tmp_path / "assets/mocap/walk.bvh").is_file()


def test_the_users_own_scheduler_and_prefect_server(job, simulate, prefect):
    def states(kind, **having):
        runs = from_prefect(prefect, kind)
        return {
            run["id" if kind == "flow_runs" else "name"]: run["state_type"]
            for run in runs
            if having.items() <= run.items()
        }

    short = "--set=shots.short={frames: 1-50, cast: {form: {animation: sway.pc2}}}"
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        options = "--out", job.parent / "farm", "--scheduler", cluster.scheduler_address, "--json", short
        done = drapefarm("run", job, *options, env=os.environ | prefect)
    ((flow_run, state),) = states("flow_runs", parameters={"job": str(job)}).items()
    assert state == "COMPLETED"
    wait_for(
        lambda: states("task_runs", flow_run_id=flow_run) == {"sway/form": "COMPLETED", "short/form": "FAILED"}, 60
    )
    assert done.returncode == 3
    assert "has 8 frames" in sims_of(done)["short/form"]["message"]
    cache = Path(sims_of(done)["sway/form"]["caches"]["skirt"]["pc2"])
    assert cache.read_bytes() == simulate()["sway/form"].files[0].read_bytes()


@pytest.mark.slow
def test_a_sim_outlives_its_worker_and_servers_listen_only_on_loopback(job):
    with busy_run(job, frames=300) as (driver, helpers):
        sockets = [link for one in (psutil.Process(driver.pid), *helpers) for link in one.net_connections()]
        (child,) = [helper for helper in helpers if "farm.run.sim_process" in helper.cmdline()]
        child.parent().kill()
        output, _ = driver.communicate(timeout=200)
    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
    assert [(sim["status"], sim["frames"]) for sim in json.loads(output)["sims"]] == [("passed", 300)]
    wait_for(lambda: not any(map(running, helpers)), 20)


@pytest.mark.parametrize(
    "stop",
    [signal.SIGINT, *(pytest.param(each, marks=pytest.mark.slow) for each in (signal.SIGTERM, signal.SIGKILL))],
    ids=lambda stop: stop.name,
)
def test_a_stopped_run_leaves_nothing_running(job, stop):
    with busy_run(job, frames=4000) as (driver, helpers):
        (os.killpg if stop == signal.SIGINT else os.kill)(driver.pid, stop)  # a terminal signals the whole group
        output, errors = driver.communicate(timeout=30)
    wait_for(lambda: not any(map(running, helpers)), 20)
    assert not list(job.parent.glob("out/store/sim/*"))
    if stop != signal.SIGKILL:
        assert driver.returncode == 3
        assert "interrupted" in json.loads(output)["sims"][0]["message"]
        assert "Traceback" not in errors, errors


def test_a_crash_spoils_only_its_own_sim_and_a_failure_is_repaired(job, prefect):
    write_pc2(job.parent / "long.pc2", sway(20_000))
    write_pc2(job.parent / "sway.pc2", spiked())
    options = (
        "--out",
        job.parent / "out",
        "--json",
        "--workers=1",
        "--set=repair=true",
        "--set=shots.z.cast.form.animation=long.pc2",
    )
    with started(*COMMAND, "run", job, *options, env=prefect, stdout=subprocess.PIPE) as driver:
        wait_for(lambda: any(path.stat().st_size > 20_000 for path in job.parent.glob("out/store/drafts/*/skirt.pc2")))
        children_of(driver)[0].send_signal(signal.SIGSEGV)
        repaired, crashed = json.loads(driver.communicate(timeout=200)[0])["sims"]
    assert [(sim["status"], sim["cause"], sim["retries"]) for sim in (repaired, crashed)] == [
        ("repaired", None, []),
        ("error", "crash", []),
    ]
    assert (crashed["last_frame"] > 0, "Segmentation fault" in Path(crashed["log"]).read_text()) == (True, True)


@pytest.mark.slow
def test_a_worker_that_dies_in_a_batch_costs_only_the_sim_that_it_was_running(job, prefect):
    shots = [
        f"--set=shots.s{at}={{time_scale: 0.{at}, cast: {{form: {{animation: sway.pc2}}}}}}" for at in range(50, 90)
    ]
    out = job.parent / "out"
    options = "--out", out, "--json", "--workers=1", "--set=farm.retries=0", *shots
    with started(*COMMAND, "run", job, *options, env=prefect, stdout=subprocess.PIPE) as driver:
        wait_for(lambda: len(list(out.glob("store/sim/*"))) >= 3)
        children_of(driver)[0].parent().kill()
        sims = json.loads(driver.communicate(timeout=200)[0])["sims"]
    assert (len(sims), [sim["cause"] for sim in sims if sim["status"] == "error"]) == (41, ["worker"])


@pytest.mark.slow
def test_a_budget_stops_the_farm(job, prefect):
    write_pc2(job.parent / "sway.pc2", sway(20_000))
    done = drapefarm("run", job, "--out", job.parent / "out", "--json", "--budget=15s", env=os.environ | prefect)
    assert (done.returncode, sims_of(done)["sway/form"]["status"]) == (3, "not_run")
