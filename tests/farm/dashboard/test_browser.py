"""The pages of real sims, in Chromium."""

import re
import shutil
import subprocess
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.farm.dashboard.browsers import changed, picture
from tests.farm.dashboard.nights import BROKEN, ODD, TWITCH, served, varied_casts
from tests.farm.hosts import started
from tests.farm.scenes import COMMAND, drapefarm, still, sway, write_pc2
from tests.farm.sim.hair.wigs import strands, write_strands


def look_at_the_failure(page, overview):
    page.goto(overview)
    expect(page.locator("h1")).to_have_text("1 sim failed, 1 could not be run")
    assert page.locator(".card img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 400
    page.locator(".card", has_text=TWITCH).click()
    expect(page.locator("#player")).to_have_attribute("data-shown", re.compile("1[23]"))
    expect(page.locator("main")).to_contain_text("Changed since: animation")
    expect(page.locator(".finding").first).to_contain_text("call animation")

    seen = picture(page)
    page.get_by_label("Frame", exact=True).fill("15")
    seen = changed(page, seen)
    assert "frame=15" in page.url
    for name, choice in (("colour", "strain"), ("body", "none")):
        page.locator(f"select[name={name}]").select_option(choice)
        seen = changed(page, seen)
    page.get_by_label("Ghost the last good run").check()
    seen = changed(page, seen)
    page.locator("canvas").drag_to(page.locator("canvas"), target_position={"x": 40, "y": 40})
    changed(page, seen)
    page.locator(".curve.over svg").first.click(position={"x": 1, "y": 10})
    expect(page.locator("#player")).to_have_attribute("data-shown", "1")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#player")).not_to_have_attribute("data-shown", "1")


def test_from_the_overview_to_a_failure_and_a_waiver_that_survives_a_restart(page, results):
    with served(results) as address:
        look_at_the_failure(page, address)
        page.locator("#waive").click()
        page.get_by_label("Reason").fill("<b>off</b> screen")
        page.keyboard.press("Enter")
        expect(page.locator("#waiver q")).to_have_text("<b>off</b> screen")
        page.goto("about:blank")
    with served(results) as address:
        page.goto(address)
        expect(page.locator("h1")).to_contain_text("0 sims failed")
        page.locator(".card", has_text="<b>off</b> screen").click()
        expect(page.locator("#player")).to_have_attribute("data-shown", re.compile("."))
        page.keyboard.press("w")
        page.get_by_role("button", name="Take it back").click()
        expect(page.locator(".heading .badge")).to_contain_text("failed")
        page.goto("about:blank")


def test_the_export_opens_from_disk(page, results, tmp_path):
    assert drapefarm("export", results, "--to", tmp_path / "my site").returncode == 0
    shutil.rmtree(results)
    look_at_the_failure(page, (tmp_path / "my site/index.html").as_uri())
    expect(page.locator("#waive")).to_have_count(0)
    page.get_by_role("link", name="skirt", exact=True).click()
    expect(page.locator("#heat")).to_have_attribute("data-shown", "all")
    expect(page.locator(".legend")).to_contain_text("2 sims")


def test_keys_the_grid_and_awkward_names(page, results):
    with served(results) as address:
        page.goto(address)
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(TWITCH)
        page.wait_for_load_state()
        page.keyboard.press("j")
        expect(page.locator("h1")).to_have_text(BROKEN)
        page.get_by_role("button", name="Copy").first.click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()

        page.get_by_role("link", name="Grid").click()
        cells = page.locator(".grid a:visible")
        expect(cells).to_have_count(4)
        page.get_by_label("Search").fill("pop")
        page.get_by_label("repaired").check()
        page.goto(page.url)
        expect(cells).to_have_text(["R"])
        cells.click()
        expect(page.locator("h1")).to_have_text(f"{ODD}/form")
        expect(page.locator("#player")).to_have_attribute("data-shown", "1")
        page.get_by_label("Attempt").select_option(label="As the job has it: failed")
        expect(page.locator("#player")).to_have_attribute("data-shown", re.compile("1[23]"))
        page.set_viewport_size({"width": 360, "height": 700})
        for name in (page.url, address, urljoin(address, "grid.html"), urljoin(address, "garment/skirt.html")):
            page.goto(name)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.goto("about:blank")


def test_a_link_without_the_token_asks_for_it_and_varied_casts_are_searched(page, tmp_path):
    with served(varied_casts(tmp_path / "out", 100).root) as address:
        link = urljoin(address, "grid.html?status=error")
        page.goto(link)
        page.get_by_label("Token").fill(address.partition("token=")[2])
        assert ["401" in trouble for trouble in page.troubles] == [True]
        page.troubles.clear()
        page.keyboard.press("Enter")
        expect(page.locator(".casts span:visible")).to_have_text(["!ana"] * 10)
        expect(page).to_have_url(link)
        page.get_by_label("Search").fill("sq0020")
        page.locator(".casts a:visible").click()
        expect(page.locator("h1")).to_have_text("sq0020/ana")
        page.goto(address)
        expect(page).to_have_url(urljoin(address, "/"))
        page.goto("about:blank")


@pytest.mark.slow
def test_the_overview_follows_a_run(page, job):
    (out := job.parent / "out").mkdir()
    write_pc2(job.parent / "long.pc2", sway(20_000))
    write_pc2(job.parent / "sway.pc2", still(8))
    command = *COMMAND, "sim", job, "--out", out, "--set=garments.skirt.constraints=[]"
    with served(out) as address:
        page.goto(address)
        expect(page.locator("h1")).to_have_text("No results yet")
        subprocess.run(list(map(str, command)), capture_output=True, check=False)
        expect(page.locator("h1")).to_have_text("1 sim failed")
        with started(*command, "--set=shots.z.cast.form.animation=long.pc2", "--set=shots.z.solver.gravity=[0, 0, 0]"):
            expect(page.locator(".live")).to_contain_text("z/form")
        expect(page.locator(".live")).to_contain_text("A run died")
        page.goto("about:blank")


def test_hair_is_drawn_and_moves(page, job, simulate):
    write_strands(job.parent / "bob.obj", strands(200))
    wind = "shots.sway.fields.wind={type: wind, speed: {1: 0, 8: 5}}"
    write_pc2(job.parent / "sway.pc2", still(8))
    assert simulate("grooms.bob.curves=bob.obj", "characters.form.wears=bob", wind)["sway/form"].status == "passed"
    with served(job.parent / "out") as address:
        page.goto(address.replace("?", "grid.html?"))
        page.locator(".grid a").first.click()
        expect(page.locator("#player")).to_have_attribute("data-shown", "1")
        seen = picture(page)
        page.locator("select[name=body]").select_option("none")
        seen = changed(page, seen)
        page.get_by_label("Frame", exact=True).fill("7")
        changed(page, seen)  # nothing else is left to move
        page.goto("about:blank")
