"""The interval at which the kernel rotates events that do not fit the counters."""

import time

import pytest

from support import run, wait_for
from support.cgroups import Tree
from support.collector import holds
from support.counters import PMUS, probe
from support.jobs import sample_jobs

CLOCK_MONOTONIC_COARSE = 6


@pytest.fixture
def intervals(machine, pmu):
    """Gives those of the cores and of a memory channel, which begin at 3 ms."""
    paths = [machine.root / PMUS / name / "perf_event_mux_interval_ms"
             for name in ("cpu", "uncore_imc_0")]
    for path in paths:
        path.write_text("3\n")
    return lambda: [int(path.read_text()) for path in paths]


@pytest.mark.parametrize("waiting, settings, expected", [
    (None, {}, [3, 3]), ("d128", {}, [1000, 3]), ("write0", {}, [3, 1000]),
    ("d128", {"awake": "10s"}, [500, 3]), ("d128", {"count_jobs_by": "cgroup"}, [3, 3])])
def test_only_a_crowded_pmu_is_slowed_and_only_until_the_stop(pmu, intervals, count_with, waiting,
                                                              settings, expected):
    pmu.count({}, running={waiting: 0})
    collector = count_with(**settings)
    assert intervals() == expected
    assert collector.stop() == 0 and intervals() == [3, 3]


def test_a_users_own_tool_gets_the_usual_interval(pmu, intervals, count_with, short_dir, machine):
    pmu.count({}, running={"d128": 0})
    probe(machine.root, env=pmu.environment)
    assert intervals() == [3, 3]
    count_with()
    assert run("gridlog-task", "suspend", "--control", short_dir / "control", "cat",
               machine.root / PMUS / "cpu/perf_event_mux_interval_ms").stdout == "3\n"
    wait_for(lambda: (machine.root / PMUS / "cpu/perf_event_mux_interval_ms").read_text()
             == "1000\n", "the slow rotation")


def test_after_a_kill_the_next_collector_gives_the_tick_back(pmu, intervals, count_with):
    pmu.count({}, running={"d128": 0})
    killed = count_with().process
    killed.kill()
    killed.wait()
    assert count_with().stop() == 0
    assert intervals()[0] == int(time.clock_getres(CLOCK_MONOTONIC_COARSE) * 1000)


def test_a_jobs_counts_from_long_turns_are_an_estimate(pmu, intervals, machine, count_with):
    Tree(machine, 2).running_job(1, cpus="0")
    pmu.count({}, running={"d128": 0})
    collector = count_with()
    pmu.count({0: {"d512": 1e6}}, running={"d128": 0.01})
    time.sleep(0.15)
    holds(sample_jobs(collector)[1], gflops=0.8, counters_how=1)
