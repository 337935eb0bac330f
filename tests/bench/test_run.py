"""bench/run still runs. Its figures depend on the machine, but its verdicts follow from them."""

import math
import re
import subprocess

import pytest

from support import TOP
from support.pipeline import needs_root

SLOW = [pytest.mark.slow, needs_root]


def number(cell):
    return float(cell.split()[0].replace(",", ""))


@pytest.mark.parametrize("part, measure, least, most", [
    ("load", "`gridlog load` into SQLite", 0.5, math.inf),
    pytest.param("memory", "Collector memory with one job: resident", 0, 3, marks=SLOW),
    pytest.param("tree", "Collector CPU, 480 CPUs and 100 jobs", 0, 10, marks=SLOW),
    pytest.param("whole", "Whole node's wake-ups", 0, 0.5, marks=SLOW),
    pytest.param("node", "Collector CPU with one job", 0, 1.3, marks=SLOW),
], ids=["load", "memory", "tree", "whole", "node"])
def test_a_part_judges_its_figure_by_its_target(part, measure, least, most):
    done = subprocess.run([TOP / "bench/run", part, "--rounds=1", "--length=0.1"],
                          capture_output=True, text=True, timeout=300)
    row = re.search(rf"^\| {measure} \| (.*) \|$", done.stdout, re.M)
    assert row, done.stderr
    ours, _, theirs, ratio, _, verdict = row[1].split(" | ")
    judged = number(ratio or ours)
    assert judged > 0
    if ratio:
        assert judged == pytest.approx(number(ours) / number(theirs), rel=0.02)
    # A figure that was rounded to the limit may have been on either side of it.
    if judged not in (least, most):
        assert verdict == ("met" if least < judged < most else "**missed**")
    assert done.returncode == ("**missed**" in done.stdout)


@pytest.mark.slow
@needs_root
def test_interruptions_are_measured_with_each_monitor_and_with_none():
    done = subprocess.run([TOP / "bench/run", "noise", "--rounds=1", "--length=0.1"],
                          capture_output=True, text=True, timeout=300)
    rows = dict(re.findall(r"interruption in a second, with (.*) \| (.*) \|$", done.stdout, re.M))
    assert {"no monitor", "collectd on its CPU"} < set(rows), done.stderr
    assert all(number(cell) > 0 for cell in rows.values())
