"""A job is neither blamed nor charged for the time in which it is suspended."""

import pytest

from support.lines import HOUR, T, pick
from support.runs import run_lines, working

GPU = {"gpus": 1, "gpus_how": 0, "gpu_busy_pct": 90, "gpu_min_pct": 90}
STOPPED = {**working(0), "gflops": 0, "mem_gb_per_s": 0, "gpu_busy_pct": 0, "gpu_min_pct": 0}


def lines(stopped, **attempt):
    """Of 100 minutes, it works for 20."""
    return run_lines(minutes=100, **GPU, attempt={"time_limit_s": HOUR, **attempt},
                     vary=lambda node, minute: STOPPED if minute in stopped else {})


def assert_counts_20_minutes(store, now):
    attempt, = store.ask("job", 1, now=now)["attempts"]
    assert pick(attempt, "elapsed_seconds", "suspended_seconds", "findings") == [1200, 4800, []]
    assert pick(attempt, "cpu_pct", "gpu_pct", "coverage_pct") == [97.5, 90, 100]
    assert attempt["figures"]["gflops"]["value"] == 80
    assert attempt["figures"]["power_w"]["joules"] == 200 * 6000
    assert store.ask("jobs", now=now)["jobs"][0]["core_seconds"] == 8 * 1200
    assert store.ask("usage", now=now)["core_seconds"] == [8 * 1200]
    assert "suspended for 1h20m" in " ".join(store.run("job", 1, now=now).stdout.split())


def test_after_a_suspension(store):
    store.load(*lines(range(11, 91), suspended_s=4800))
    assert_counts_20_minutes(store, T + 2 * HOUR)


@pytest.mark.parametrize("ending", [{"state": "SUSPENDED", "ended": None},
                                    {"state": "CANCELLED", "ended": T + 1200}])
def test_while_it_is_suspended_or_if_it_is_killed_so(store, ending):
    store.load(*lines(range(21, 101), suspended_since=1000 * (T + 1200), **ending))
    assert_counts_20_minutes(store, T + 6030)


def test_a_missing_tail_is_not_taken_for_a_part_of_the_suspension(file_store):
    file_store.load(*lines(range(11, 91), suspended_s=4800)[:-2])
    attempt, = file_store.ask("job", 1)["attempts"]
    assert pick(attempt, "cpu_pct", "gpu_pct", "coverage_pct") == [97.5, 90, 90]
