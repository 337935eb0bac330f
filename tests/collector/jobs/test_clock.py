"""What a real gridlogd writes of a job while its wall clock steps, and the report of that."""

import os
import time
from pathlib import Path

import pytest

from support.cgroups import Tree
from support.collector import Collector
from support.jobs import sample_jobs
from support.lines import DAY, Store, Stream

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
STEPS = [360, -360, 3650 * DAY, -3650 * DAY]

pytestmark = pytest.mark.skipif(FAKETIME is None, reason="libfaketime is not installed")


@pytest.fixture
def tree(machine):
    return Tree(machine, 2)


@pytest.fixture
def collector(short_dir, machine, tree):
    """With set_clock(seconds). Files keep the true time."""
    def set_clock(seconds):
        (short_dir / "next").write_text(f"{seconds:+}\n")
        os.replace(short_dir / "next", short_dir / "clock")

    set_clock(0)
    started = Collector(short_dir, "--root", machine.root, host="n1", popen={"env": {
        **os.environ, "LD_PRELOAD": FAKETIME, "FAKETIME_TIMESTAMP_FILE": short_dir / "clock",
        "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1",
        "FAKETIME_DISABLE_SHM": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}})
    started.set_clock = set_clock
    sample_jobs(started)
    yield started
    assert started.stop() == 0


@pytest.mark.parametrize("seconds", STEPS)
def test_a_step_before_a_jobs_first_line_is_no_part_of_its_span(collector, tree, seconds):
    before = time.monotonic()
    tree.running_job(1).burn(200_000)
    time.sleep(0.3)
    collector.set_clock(seconds)
    line = sample_jobs(collector)[1]
    assert 250 <= int(line["span"]) <= 1000 * (time.monotonic() - before) + 50
    assert abs(int(line["at"]) - int(line["span"]) - int(line["began"])) < 2000


@pytest.mark.parametrize("seconds", STEPS)
def test_a_job_keeps_its_lengths_and_its_report_across_a_step(collector, tree, tmp_path, seconds):
    began = time.time()
    step = tree.running_job(1)
    for clock in 0, seconds, seconds:
        collector.set_clock(clock)
        step.burn(100_000)
        time.sleep(0.1)
        sample_jobs(collector)
    step.job.remove()
    sample_jobs(collector)
    ended = time.time()

    lines, (step_line,) = collector.records("job"), collector.records("step")
    assert len({(line["incarnation"], line["began"]) for line in lines}) == 1
    for length in (sum(int(line["span"]) for line in lines), int(step_line["span"]),
                   int(collector.records("tasks")[-1]["max_task_duration_ms"])):
        assert 250 <= length <= 1000 * (ended - began) + 50

    store = Store(tmp_path / "db")
    store.load(*collector.lines(), Stream("ctl", lines[0]["cluster"]).attempt(
        ended, 1, began, "COMPLETED", started=began, ended=ended, node_list="n1", cpus=1))
    attempt, = store.ask("job", 1)["attempts"]
    assert attempt["measured"]["cpu_seconds"] == 0.3
    assert 0.25 <= attempt["step_totals"][0]["elapsed_seconds"] <= ended - began + 0.05
