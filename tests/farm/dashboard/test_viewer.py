"""The viewer, on a real sim of two garments that fail at different times, beside a prop."""

import json
import re
import tarfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from farm.dashboard.export import export
from farm.run.driver import Request, run_request
from farm.run.local_executor import run_locally
from farm.store.result_store import Store
from tests.farm.dashboard.browsers import changed, opened, picture
from tests.farm.scenes import still, tube, write_obj, write_pc2, write_scene

# How many pixels have the hue of each garment, of the props and of a mark.
HUES = """() => {
  const { width, height } = canvas = document.querySelector("canvas");
  const pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.drawImage(canvas, 0, 0);
  const [{ data }, counts] = [pen.getImageData(0, 0, width, height), { skirt: 0, top: 0, props: 0, mark: 0 }];
  const { cloths: [skirt, top], prop: props, mark } = Drapefarm.colours;
  for (const [name, [r, g, b]] of Object.entries({ skirt, top, props, mark })) {
    for (let at = 0; at < data.length; at += 4) {
      const [red, green, blue] = [data[at], data[at + 1], data[at + 2]];
      counts[name] += green > 45 && Math.hypot(red / green - r / g, blue / green - b / g) < 0.04;
    }
  }
  return counts;
}"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The sim's page, and its findings. The skirt is struck on frame 7, and the top on frame 19."""
    job, motion = write_scene(show := tmp_path_factory.mktemp("show")), still(26)
    write_obj(show / "top.obj", *tube([0.14] * 10, [1.15 + 0.03 * ring for ring in range(10)], around=28))
    motion[6, :, 0] += 0.25 * (motion[6, :, 1] < 0.8)
    motion[18, :, 0] += 0.25 * (abs(motion[18, :, 1] - 1.2) < 0.1)
    write_pc2(show / "sway.pc2", motion)
    overrides = [
        "garments.top={mesh: top.obj, fabric: cotton, constraints: [{type: pin, where: {top: 0.012}}]}",
        "characters.form.wears=[skirt, top]",
        "shots.sway.floor=true",
        "shots.sway.colliders.ball={type: sphere, radius: 0.2, position: {1: [0, 0.2, 0], 26: [0, 0.1, 0]}}",
    ]
    (sim,) = run_request(Request(job, store := Store(show / "out"), overrides=overrides), run_locally, print).sims
    (file,) = export(store, show / "site", with_passed=True).parent.glob("sim/*")
    return file.as_uri(), sim.worst_first


def shown(page, frame):
    expect(page.locator("#player")).to_have_attribute("data-shown", str(frame))


def query(page):
    return {name: value for name, (value,) in parse_qs(urlsplit(page.evaluate("location.href")).query).items()}


def test_garments_and_props_are_named_and_can_be_hidden(page, exported):
    page.goto(f"{exported[0]}?frame=1")
    shown(page, 1)
    page.get_by_role("button", name="Whole figure").click()
    expect(page.locator(".layers span")).to_have_text(["skirt", "top", "props"])
    seen = picture(page)
    for name in ("skirt", "top", "props"):
        assert page.evaluate(HUES)[name] > 300
        for choice in ("see-through", "hidden"):
            page.locator(".layers label", has_text=name).locator("select").select_option(choice)
            seen = changed(page, seen)
        assert page.evaluate(HUES)[name] < 30
    assert query(page) == {"frame": "1", "show.skirt": "hidden", "show.top": "hidden", "props": "hidden"}
    page.reload()
    expect(page.locator("[name='show.top']")).to_have_value("hidden")


def test_a_finding_is_painted_on_its_own_frames_and_can_be_singled_out(page, exported):
    address, findings = exported
    page.goto(address)
    shown(page, findings[0]["worst_frame"])
    assert page.evaluate(HUES)["mark"] > 100
    page.get_by_label("Frame", exact=True).fill("1")
    expect(page.locator(".legend")).to_have_text("no finding on this frame")
    assert page.evaluate(HUES)["mark"] == 0

    views = {}
    for garment, other in (("skirt", "top"), ("top", "skirt")):
        kind, frame = next((each["kind"], each["worst_frame"]) for each in findings if each["garment"] == garment)
        page.locator(f"[data-about='{kind}:{garment}']").get_by_text("worst on").click()
        shown(page, frame)
        expect(page.locator(".legend")).to_have_text(f"{kind.replace('_', ' ')} of {garment}")
        expect(page.locator(f"[name='show.{other}']")).to_have_value("see-through")
        assert query(page) == {"finding": f"{kind}:{garment}", "frame": str(frame)}
        views[page.url] = frame, picture(page)
    for link, (frame, seen) in views.items():  # so the camera was aimed, as a fresh page aims it
        page.goto(link)
        shown(page, frame)
        assert picture(page) == seen
    page.keyboard.press("Escape")
    expect(page.locator(".chosen")).to_have_count(0)
    assert list(query(page)) == ["frame"]


def test_the_solvers_health_is_drawn_and_its_unsettled_steps_are_listed(page, exported):
    page.goto(f"{exported[0]}?frame=1")
    unsettled = page.locator(".curve", has_text="unsettled steps")
    expect(unsettled).to_contain_text(re.compile("0, peak [1-9]"))
    for title in ("Newton rounds", "contacts", "CPU time"):
        expect(page.locator(".curve", has_text=title)).to_contain_text(re.compile("peak [1-9]"))
    page.locator("details a", has_text="before they settled").evaluate("link => link.click()")
    expect(unsettled).to_contain_text(re.compile(r"steps[1-9]\d*, peak"))


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_the_arrows_step_after_a_choice_and_the_address_follows(browser, exported):
    with opened(browser) as page:
        page.goto(f"{exported[0]}?frame=3")
        shown(page, 3)
        page.locator("[name=colour]").select_option("strain")
        page.locator("[name=colour]").focus()
        for _ in range(2):
            page.keyboard.press("ArrowRight")
        shown(page, 5)
        assert query(page) == {"frame": "5", "colour": "strain"}


def test_a_preview_and_a_waiver_of_the_first_release_open(page, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "results/released/format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")
    sims = json.loads((tmp_path / "show/out/report.json").read_text())["sims"]
    finding = next(sim for sim in sims if sim["id"] == "s/bo")["findings"][0]
    page.goto(export(Store(tmp_path / "show/out"), tmp_path / "site", with_passed=True).as_uri())
    page.locator(".tasks a", has_text="s/bo (waived)").first.click()
    shown(page, finding["worst_frame"])
    expect(page.locator("#waiver q")).to_have_text("off screen")
    expect(page.locator(".chosen .severity")).to_have_text(re.compile(r"severity \d"))
    assert page.evaluate(HUES)["mark"] > 100
