"""The commands of compose.yaml and the Dockerfile, run here without containers, and with every address on loopback."""

import base64
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from distributed import Client

from farm.locations import CODE
from tests.farm.hosts import free_port, started, wait_for
from tests.farm.scenes import webhook


@pytest.mark.parametrize(("machine", "extras"), [("x86_64", "alembic,cluster,film"), ("aarch64", "cluster,film")])
def test_the_image_installs_the_extras_that_its_machine_has(machine, extras):
    lines = (CODE / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    (install,) = (line.removeprefix("RUN") for line in lines if "pip install" in line)
    stand_ins = f'uname() {{ echo {machine}; }}; pip() {{ echo "$@"; }}; rm() {{ :; }};'
    assert subprocess.check_output(["sh", "-c", stand_ins + install], text=True).split()[-1] == f"/src[{extras}]"


def services_of(cache, ports, variables):
    def filled(match):
        return variables.get(match[1], match[2]) if match[1] else "$"

    text = re.sub(r"\$\$|\$\{(\w+):-(.*?)\}", filled, (CODE / "compose.yaml").read_text())
    text = re.sub(r"0\.0\.0\.0|(?<=//)(server|scheduler)", "127.0.0.1", text)
    text = re.sub(rf"\b({'|'.join(ports)})\b", lambda match: ports[match[0]], text)
    return yaml.safe_load(text.replace("/cache", str(cache)))["services"]


@pytest.mark.slow
def test_the_services_run_a_night_show_it_and_let_nobody_else_in(job, tmp_path_factory):
    ports, cache = {port: str(free_port()) for port in ("4200", "8786", "8400")}, tmp_path_factory.mktemp("cache")
    job.write_text(job.read_text() + '\nfarm: {webhook: "${CHAT_HOOK}"}\n')

    def start(name):
        service = services[name]
        environment = service["environment"] | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = *service.get("entrypoint", ["drapefarm"]), *service["command"]
        return stack.enter_context(started(*command, env=environment, cwd=job.parent, stdout=subprocess.PIPE))

    with ExitStack() as stack:
        hook, posts = stack.enter_context(webhook())
        services = services_of(cache, ports, {"CRON": "* * * * * */10", "CHAT_HOOK": hook})
        assert start("keys").wait() == 0
        for name in ("server", "scheduler", "worker"):
            start(name)
        probe = [sys.executable, *services["server"]["healthcheck"]["test"][2:]]
        wait_for(lambda: time.sleep(1) or not subprocess.run(probe, capture_output=True).returncode)
        assert "Serving" in start("nightly").stdout.readline()
        address = re.search(r"The dashboard is at (\S+)", start("dashboard").stdout.readline())[1]

        flows = urllib.request.Request(f"http://127.0.0.1:{ports['4200']}/api/flows/filter", method="POST")
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(flows)
        flows.add_header("Authorization", f"Basic {base64.b64encode((cache / 'keys/password').read_bytes()).decode()}")
        with urllib.request.urlopen(flows) as answer:
            assert b"drapefarm-nightly" in answer.read()
        with pytest.raises(OSError, match=r"TCP \(closed|Timed out"):
            Client(f"tcp://127.0.0.1:{ports['8786']}", timeout=1, set_as_default=False)

        wait_for(lambda: posts)
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        browser.open(address).close()
        with browser.open(f"http://127.0.0.1:{ports['8400']}/grid.html") as page:
            assert "sway/form: passed" in page.read().decode()
