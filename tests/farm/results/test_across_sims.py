"""What the report says of several sims together, and of several nights: the costume, advice, and marginal verdicts."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import yaml

from farm.dashboard.results_index import IndexLoader
from farm.results.history import History
from farm.results.report.notice import Notice
from farm.results.report.tables import print_report
from farm.results.report.writers import as_junit, save_report
from farm.store.result_store import Store
from tests.farm.dashboard.nights import IN_DOUBT, clip, finding, report_of, tight_night


def test_one_alteration_is_advised_for_most_of_the_clips_that_need_one(tmp_path, capsys):
    report = report_of(tight_night(), tmp_path)
    (advice,) = json.loads(report.json)["advice"]
    assert advice["summary"] == (
        "Give jeans 8 cm more round the seat and 4 cm more round the thighs (8 %, in length too). "
        "On the frames that were tried, that cures 4 of the 6 clips in which jeans fails."
    )
    assert sorted(advice["sims"]) == [f"stability/ana/{name}" for name in ("bend", "kick", "sit", "squat")]
    own, added = yaml.safe_load(advice["yaml"])["garments"]["jeans"]["alterations"]
    assert own == {"where": {"top": 0.1}}
    assert added == {"where": {"region": ["pelvis", "left_thigh", "right_thigh"]}, "weft": [1.08, 1.08]}
    print_report(report)
    assert f"Advice\n  call tailoring: {advice['summary']}\n    garments:\n" in capsys.readouterr().out
    assert Notice.of_report(report).sections["Advice"] == [advice["summary"]]


@pytest.mark.parametrize(
    ("call", "failing", "called"),
    [
        ("animation", 4, "tailoring"),
        ("unknown", 4, "tailoring"),
        ("animation", 3, "animation"),
        ("rigging", 5, "rigging"),
    ],
)
def test_a_fault_in_nearly_every_clip_points_at_the_costume(tmp_path, call, failing, called):
    found = [[finding("snag", "jeans", 2, 1.6, f"{side}_hand", call)] for side in ["left", "right"] * 3]
    sims = [clip(str(at), found[at] * (at < failing)) for at in range(5)]
    for group in report_of(sims, tmp_path).groups:
        assert (group.call, "points at the costume" in group.summary) == (called, called == "tailoring")


def test_a_marginal_verdict_is_no_news_and_the_next_is_compared_with_the_one_before(tmp_path):
    store, pop = Store(tmp_path), [finding("pop", "jeans", 0.021, 0.02)]
    nights = [
        ([], None, None),
        (pop, IN_DOUBT, None),
        ([], None, None),
        (pop, IN_DOUBT, None),
        (pop, None, "new_failures"),
        ([], IN_DOUBT, None),
        (pop, None, "still_failing"),
        ([], IN_DOUBT, None),
        ([], None, "fixed"),
    ]
    for findings, marginal, change in nights:
        sim = clip("walk", findings, marginal=marginal)
        assert History(store).change_of(sim) == change
        save_report(report_of([replace(sim, change=change)], tmp_path), store)
        assert IndexLoader(store).current().is_new(sim) == (change == "new_failures")


def test_every_form_of_the_report_marks_a_marginal_verdict(tmp_path, capsys):
    report, marginal = report_of(tight_night(), tmp_path), ["stability/ana/spin", "stability/ana/walk"]
    assert [sim["id"] for sim in json.loads(report.json)["sims"] if sim["marginal"]] == marginal
    print_report(report)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if "(marginal)" in line and line.endswith(IN_DOUBT)] == marginal
    assert lines[-1] == "7 sims: 1 passed, 6 failed (2 marginal)"
    cases = ElementTree.fromstring(as_junit(report)).findall(".//property[@name='marginal']/../..")
    assert [case.get("name") for case in cases] == marginal
    notice = Notice.of_report(report)
    assert notice.fields["marginal"] == marginal
    assert f"- stability/ana/walk: passed: {IN_DOUBT}" in notice.lines(str)
