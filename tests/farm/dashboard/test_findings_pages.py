"""The overview, the search and the garments' pages say what `report.json` says, in Chromium and in Firefox."""

import json
import shlex
import shutil
from collections import Counter
from dataclasses import replace
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from farm.dashboard.export import export
from farm.results.report.writers import save_report
from farm.results.waivers import Waivers
from farm.store.result_store import Store
from tests.farm.dashboard.browsers import opened
from tests.farm.dashboard.nights import IN_DOUBT, finding, layered_night, report_of, served, tight_night
from tests.farm.scenes import drapefarm


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request):
    with opened(request.param) as page:
        yield page


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A folder with a report, and its address."""
    out = tmp_path_factory.mktemp("night") / "out"
    save_report(report_of(layered_night(), out), Store(out))
    with served(out) as address:
        yield out, address


@pytest.fixture
def report(night, page):
    """It leaves the browser on the overview."""
    out, address = night
    shutil.rmtree(out / "waivers", ignore_errors=True)
    page.goto(address)
    yield json.loads((out / "report.json").read_text())
    page.goto("about:blank")


def findings_in(report):
    """Each with its sim's id, the worst first."""
    return sorted(
        (each | {"id": sim["id"]} for sim in report["sims"] for each in sim["findings"]), key=lambda f: -f["severity"]
    )


def shown_in_grid(page):
    return set(page.locator(".grid a:visible").evaluate_all("links => links.map((link) => link.dataset.id)"))


def test_the_overview_has_every_group_and_ranks_garments_and_sims(page, report):
    findings = findings_in(report)
    expect(page.locator("#worst")).to_contain_text("jitter of slim_trousers in stability/ana/kick")
    expect(page.locator("#sims .card strong")).to_have_text(list(dict.fromkeys(each["id"] for each in findings)))
    expect(page.locator("#garments tbody th")).to_have_text(["slim_trousers", "slim_shirt"])
    for garment in ("slim_trousers", "slim_shirt"):
        own = [each for each in findings if each["garment"] == garment]
        share, severity, kinds = page.locator("#garments tr", has_text=garment).locator("td").all_inner_texts()
        assert (share.strip(), float(severity)) == (f"{len({each['id'] for each in own})} of 5", own[0]["severity"])
        counts = Counter(each["kind"].replace("_", " ") for each in own)
        assert kinds.strip() == ", ".join(f"{kind} in {count}" for kind, count in counts.items())

    assert set(page.locator(".tasks h4").all_inner_texts()) == {group["summary"] for group in report["groups"]}
    expect(page.locator("[data-call]").first).to_have_attribute("data-call", "rigging")
    for call in ("animation", "tailoring", "rigging", "unknown"):
        called = [each["id"] for each in findings if each["call"] == call and not each["part_of"]]
        expect(page.locator(f"[data-call={call}] .links a")).to_have_text(called)
    expect(page.locator("[data-call=tailoring]")).to_contain_text("2 cm more round the seat cures it")


def test_search_matches_all_its_words_in_one_finding(page, report):
    def having(**fields):
        return {each["id"] for each in findings_in(report) if fields.items() <= each.items()}

    page.goto(urljoin(page.url, "grid.html"))
    searches = {
        "tangle": having(kind="tangle"),
        "poke_through": having(kind="poke_through"),
        "poke through": having(kind="poke_through"),
        "slim_shirt tangle": having(kind="tangle", garment="slim_shirt"),
        "Tangle SLIM_TROUSERS": having(kind="tangle", garment="slim_trousers"),
        "slim_shirt": {sim["id"] for sim in report["sims"]},
        "jitter left thigh": having(kind="jitter"),
        "animation": having(call="animation"),
        "animation stretch": having(call="animation", kind="stretch"),
        "hand digs": {"stability/ana/crouch", "stability/ana/sit"},
        "round the seat": having(call="tailoring"),
        "converged": having(call="unknown"),
        "sit tangle": {"stability/ana/sit"},
        "slim_shirt jitter": set(),
    }
    for words, sims in searches.items():
        page.get_by_label("Search").fill(words)
        assert shown_in_grid(page) == sims, words


@pytest.mark.parametrize("garment", ["slim_trousers", "slim_shirt"])
def test_a_garments_page_has_all_its_findings_and_shows_their_sims_in_the_grid(page, report, garment):
    own = [each for each in findings_in(report) if each["garment"] == garment]
    page.get_by_role("link", name=garment, exact=True).click()
    expect(page.locator(".lead")).to_contain_text(f"Fails in {len({each['id'] for each in own})} of 5 sims")
    expect(page.locator("h4")).to_have_text(
        [each["summary"] for each in report["groups"] if each["garment"] == garment]
    )
    expect(page.locator("#findings td a")).to_have_text([each["id"] for each in own])
    expect(page.locator("#findings td:nth-child(2)")).to_contain_text([each["kind"].replace("_", " ") for each in own])
    page.get_by_role("link", name="Show them in the grid").click()
    expect(page.locator("#filter output")).to_have_text(f"{len({each['id'] for each in own})} sims")
    assert shown_in_grid(page) == {each["id"] for each in own}


def test_a_sims_page_gives_each_part_its_measures_and_the_blame_its_evidence(page, report):
    page.locator(".card", has_text="kick").click()
    jitter = page.locator("[data-about='jitter:slim_trousers']")
    expect(jitter).to_contain_text("6.6 mm against a limit of 0.3 mm")
    expect(jitter.get_by_text("worst on 5")).to_have_attribute("href", "?finding=jitter:slim_trousers&frame=5")
    expect(page.locator(".finding")).to_contain_text(["call rigging", "cause unknown"])
    expect(page.locator(".evidence li")).to_have_text("converged further, it still fails.")
    page.get_by_role("link", name="Overview").click()
    page.locator(".card", has_text="squat").click()
    expect(page.locator(".finding pre")).to_contain_text("slim_trousers: {ease: 0.02}")


def test_a_second_waiver_joins_the_first_and_the_keys_go_on(page, report, night):
    page.locator(".card", has_text="ana/sit").click()
    page.wait_for_url("**/sim/*")
    assert drapefarm("waive", night[0], "stability/ana/sit", "--reason", "off screen").returncode == 0
    page.keyboard.press("w")
    page.get_by_label("Reason").fill("behind the desk")
    page.keyboard.press("Enter")
    expect(page.locator("#waiver q")).to_have_text(["off screen", "behind the desk"])
    for key, clip in (("j", "squat"), ("k", "kick")):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(f"stability/ana/{clip}")
    said = drapefarm("waive", night[0], "stability/ana/sit", "--reason", "a third").stdout
    assert said.endswith("stays too: off screen\n")


def test_the_pages_have_the_reports_gathered_advice_and_marginal_verdicts(page, tmp_path):
    save_report(report_of(tight_night(), tmp_path), store := Store(tmp_path / "out"))
    report = json.loads((store.root / "report.json").read_text())
    (advice,), marginal = report["advice"], [sim for sim in report["sims"] if sim["marginal"]]
    overview = export(store, tmp_path / "site", with_passed=True).as_uri()
    page.goto(overview)
    expect(page.locator("#marginal a")).to_have_text([f"{sim['id']} ({sim['status']})" for sim in marginal])
    expect(page.locator(".card:has(.marginal) strong")).to_have_text("stability/ana/spin")
    for _ in ("the overview", "the garment's page"):
        expect(page.locator(".gathered")).to_contain_text(advice["summary"])
        assert page.locator(".gathered pre").text_content() == advice["yaml"].rstrip()
        assert page.locator(".gathered a").all_text_contents() == advice["sims"]
        page.goto(urljoin(overview, "garment/jeans.html"))
    page.goto(urljoin(overview, "grid.html?q=marginal"))
    assert shown_in_grid(page) == {sim["id"] for sim in marginal}
    page.locator(".grid .is-marginal.passed").click()
    expect(page.locator("#marginal")).to_contain_text(IN_DOUBT)


def test_long_names_and_reasons_stay_in_their_cards(page, tmp_path):
    long = "a_very_long_name_" * 12
    found = [finding("pop", long, 0.03, 0.02, severity=1.5, cause={"message": long * 3}, advice=None)]
    *sims, squat = layered_night()
    sims += [replace(squat, id=f"{long}/{name}", garments=[long], findings=found) for name in ("ana", "bo")]
    save_report(report_of(sims, tmp_path), store := Store(tmp_path / "out"))
    Waivers(store).grant(sims[-1], "never on screen " * 120)
    site = export(store, tmp_path / "site", with_passed=True).parent
    for width in (1100, 360):
        page.set_viewport_size({"width": width, "height": 800})
        for file in (site / "grid.html", *site.glob("*/a_very*.html"), site / "index.html"):
            page.goto(file.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= width, file
        assert max(page.locator(".card").evaluate_all("cards => cards.map((card) => card.offsetHeight)")) < 350
    page.set_viewport_size({"width": 1100, "height": 800})


def test_the_exports_waive_command_needs_a_reason(page, report, night, tmp_path):
    def command():
        return shlex.split(page.locator("#waive-command pre").inner_text())[1:]

    page.goto(export(Store(night[0]), tmp_path / "site", with_passed=True).as_uri())
    page.locator(".card", has_text="kick").click()
    expect(page.locator("#waive-command button")).to_be_disabled()
    assert "needs either --reason" in drapefarm(*command()).stderr
    assert "needs a reason in words" in drapefarm("waive", night[0], "*kick", "--reason", "...").stderr
    page.get_by_label("Reason").fill(reason := "-it's $HOME; `fine`")
    expect(page.locator("#waive-command button")).to_be_enabled()
    assert drapefarm(*command()).returncode == 0
    assert [json.loads(file.read_text())["reason"] for file in night[0].glob("waivers/*")] == [reason]
