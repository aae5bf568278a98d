"""The worst finding leads in every form of the report."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from farm.results.report.notice import Notice
from farm.results.report.tables import print_report
from farm.results.report.writers import as_csv, as_junit
from farm.store.severity import severity_of
from tests.farm.dashboard.nights import layered_night, report_of

WORST_FIRST = [f"stability/ana/{clip}" for clip in ("kick", "sit", "squat", "crouch", "idle")]
JITTER = "jitter: slim_trousers at left_thigh from frame 3 (0.0066 > 0.0003, severity 22, part of its tangle)"


@pytest.fixture
def report(tmp_path):
    return report_of(
        [replace(sim, change="new_failures") if sim.findings else sim for sim in layered_night()], tmp_path
    )


@pytest.mark.parametrize(
    ("kind", "value", "limit", "severity"),
    [
        ("jitter", 0.0066, 0.0003, 22),
        ("stretch", 1.24, 1.12, 2),
        ("snag", 2.2, 1.6, 2),
        ("slip", 500.0, 0.1, 999),
        ("explode", 1.01, 1.0, 1000),
        ("pop", None, 0.02, 1000),
        ("stretch", 1.2, 1.0, 999),
        ("a_studios_own", -1.0, -2.0, 1.5),
        ("tangle", 0.4, 0.5, 1),
    ],
)
def test_severity_is_how_many_times_its_limit_a_finding_is(kind, value, limit, severity):
    assert severity_of(kind, value, limit) == severity


def test_groups_are_by_garment_kind_and_region_and_the_worst_is_first(report):
    groups = json.loads(report.json)["groups"]
    assert [(group["summary"], group["call"], group["severity"]) for group in groups] == [
        ("slim_trousers tangles at the left thigh in 1 of 5 clips", "rigging", 22),
        ("slim_trousers overstretches at the pelvis in 3 of 5 clips", "tailoring", 4),
        ("slim_shirt tangles at the belly in 1 of 5 clips", "animation", 2),
        ("slim_shirt pops at the chest in 1 of 5 clips", "unknown", 1.5),
    ]
    assert groups[1]["sims"] == WORST_FIRST[1:4]


def test_the_terminal_leads_with_the_worst_and_gives_evidence_and_advice(report, capsys):
    print_report(report)
    rows = (text := capsys.readouterr().out).splitlines()[1:6]
    assert [row.split()[0] for row in rows] == WORST_FIRST
    assert f"  {JITTER}; pop: " in rows[0]
    assert "poke_through" not in rows[1]
    assert f"Worst\n  stability/ana/kick: {JITTER}\n" in text
    assert "pop of slim_shirt: cause unknown: no experiment cures it\n    converged further, it still fails\n" in text
    assert "    advice: 2 cm more round the seat cures it\n      garments:\n        slim_trousers: {ease" in text


def test_junit_csv_and_the_webhook_lead_with_the_worst(report):
    cases = ElementTree.fromstring(as_junit(report)).findall(".//testcase")
    assert [case.get("name") for case in cases] == WORST_FIRST
    assert cases[0][0].get("message").startswith(JITTER)
    kick = next(row for row in csv.DictReader(as_csv(report).splitlines()) if row["id"] == WORST_FIRST[0])
    assert (kick["kind"], kick["severity"]) == ("jitter", "22.0")
    notice = Notice.of_report(report)
    assert notice.lines(str)[1:3] == ["Worst:", f"- stability/ana/kick: {JITTER}"]
    assert notice.fields["changes"]["new_failures"] == WORST_FIRST[:4]
