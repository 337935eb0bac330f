"""Known counts, fed in where the collector reads them, and the figures worked out by hand."""

import json

import pytest

from support import run, wait_for
from support.collector import CPU, holds
from support.counters import EVENTS, SECOND

# 1 + 2 + 2 + 4 + 4 + 8 + 8 + 16 = 45 GFLOP, of which 15 in double precision and 3 scalar.
EVERY_WIDTH = {"scalar_d": 1e9, "scalar_s": 2e9, "d128": 1e9, "s128": 1e9, "d256": 1e9,
               "s256": 1e9, "d512": 1e9, "s512": 1e9}


def sample(collector):
    node = collector.sample()
    sockets = collector.sockets(node)
    return node, sockets["0"], sockets["7"]


def test_merged_events_give_the_same_flops_and_a_gap_for_what_they_cannot_tell(pmu, count_with):
    collector = count_with()
    pmu.count({0: EVERY_WIDTH})
    holds(sample(collector)[1], gflops=45, vector_pct=93.33, double_pct=None, bits256_pct=None,
          bits512_pct=None)


def test_two_sockets_get_their_own_figures_and_the_node_their_sum(pmu, count_with):
    collector = count_with(event_set="full")
    pmu.count({0: {**EVERY_WIDTH, "cycles": 2e9, "instructions": 5e9, "cache": 1e7, "branch": 5e6,
                   "read0": 1e8, "read1": 2e8, "write0": 5e7, "write1": 5e7},
               1: {"cycles": 2e9, "instructions": 5e9},
               2: {"read1": 1e8},
               3: {"d512": 2e9, "cycles": 1e9, "instructions": 1e9}})
    node, first, second = sample(collector)
    holds(first, gflops=45, vector_pct=93.33, double_pct=33.33, bits256_pct=26.67,
          bits512_pct=53.33, ipc=2.5, ginstr_per_s=10, cache_mpki=1, branch_mpki=0.5,
          mem_gb_per_s=25.6, mem_write_pct=25, flops_per_byte=1.758)
    holds(second, gflops=16, vector_pct=100, double_pct=100, ipc=1, mem_gb_per_s=6.4,
          flops_per_byte=2.5)
    holds(node, gflops=61, vector_pct=95.08, ipc=2.2, mem_gb_per_s=32, suspended_ms=0)
    assert not collector.said("count")


def test_each_event_is_scaled_by_its_own_running_time(pmu, count_with):
    collector = count_with(event_set="full")
    # By the leaders of their groups: 1 / 0.01 + 4 x 1 / 0.002 + 16 x 1 / 0.005.
    pmu.count({0: {"scalar_d": 1e6, "d256": 1e6, "s512": 1e6, "read0": 1e6}},
              running={"scalar_d": 0.01, "s128": 0.002, "d512": 0.005, "read0": 0.5})
    node, first, _ = sample(collector)
    holds(first, gflops=5.3, mem_gb_per_s=0.128)
    assert float(node["gflops"]) == 5.3


def test_the_share_of_the_least_counted_event_is_reported(pmu, count_with):
    collector = count_with(event_set="full")
    pmu.count({0: {"d256": 1e3}}, running={"d128": 0.0002, "cycles": 0.0004})
    node = collector.sample()
    holds(node, counted_pct=pytest.approx(20 / int(node["span"]), rel=0.03, abs=0.01))


def test_an_event_that_never_ran_leaves_a_gap_in_its_role_alone(pmu, count_with):
    collector = count_with()
    pmu.count({0: {"scalar_d": 1e9, "cycles": 1e9, "instructions": 1e9, "read0": 1e9}},
              running={"d128": 0})
    holds(collector.sample(), gflops=None, vector_pct=None, ipc=1, mem_gb_per_s=64, counted_pct=0)


def test_awake_stops_the_counters_until_the_next_sample_and_scales(pmu, count_with):
    collector = count_with("--awake", "100ms")
    wait_for(pmu.is_stopped, "the counters to stop")
    starts = pmu.logged("start")
    pmu.count({0: {"d512": 1e7}, 2: {"d512": 3e7}}, running=dict.fromkeys(EVENTS, 0.01))
    node, first, second = sample(collector)
    assert [float(line["gflops"]) for line in (node, first, second)] == [32, 8, 24]
    assert float(node["counted_pct"]) <= 10
    assert pmu.logged("start") > starts


def test_the_clock_rate_is_cycles_over_busy_time(pmu, machine, count_with):
    collector = count_with()
    machine.stat({0: {"user": 40, "system": 10, "idle": 50}, 1: {"idle": 100},
                  2: {"user": 1, "idle": 99}, 3: {"idle": 100}})
    pmu.count({0: {"cycles": 150e9}, 2: {"cycles": 1e8}})
    node = collector.sample()
    sockets = collector.sockets(node)
    holds(sockets["0"], clock_ghz=pytest.approx(0.3 * int(node["span"]), rel=0.03, abs=0.01))
    holds(sockets["7"], clock_ghz=None)


@pytest.mark.parametrize("value", [5, 2 ** 64 - 9, 2 ** 47], ids=["restart", "near 2^64", "jump"])
def test_a_counter_that_restarts_or_jumps_leaves_a_gap_and_no_spike(pmu, count_with, value):
    collector = count_with()
    pmu.count({0: {"d512": 1e9}, 2: {"d512": 1e9}})
    holds(collector.sample(), gflops=16)
    pmu.rows["by8", 0, 0][0] = value
    pmu.count({2: {"d512": 1e9}})
    node, first, second = sample(collector)
    assert (node["gflops"], first["gflops"], second["gflops"]) == (None, None, "8")
    pmu.rows["by8", 0, 0][0] = 2 ** 48
    pmu.count({})
    collector.sample()
    pmu.count({0: {"d512": 1e9}})
    holds(collector.sample(), gflops=8)


def test_flops_are_a_gap_until_the_node_has_counted_one(pmu, count_with):
    collector = count_with()
    for flops, expected in ((0, None), (1e9, 1), (0, 0)):
        pmu.count({3: {"scalar_d": flops}})
        holds(collector.sample(), gflops=expected)


def test_an_event_that_one_cpu_refuses_takes_its_role_away_and_is_said_once(pmu, count_with):
    del pmu.rows["by4", 3, 0]
    pmu.write()
    collector = count_with()
    pmu.count({0: {"d512": 1e9, "cycles": 1e9, "instructions": 2e9}})
    holds(collector.sample(), gflops=None, ipc=2)
    collector.reload()
    collector.sample()
    [said] = collector.said("without counting")
    assert "flops: no PMU here counts" in said and "r18c7" in said


def test_counters_that_another_tool_had_are_taken_when_it_is_done(pmu, start):
    pmu.rows["by8", 0, 0] = [0, 1, 1]
    pmu.write()
    collector = start(popen={"env": pmu.environment})
    wait_for(lambda: collector.said("another tool has the PMU"), "the message")

    def gflops():
        pmu.count({0: {"d512": 1e9}})
        return collector.sample()["gflops"]

    assert wait_for(gflops, "the counters") == "8"


def test_a_low_limit_on_open_files_costs_the_last_events_and_no_other_source(pmu, start):
    collector = start(prefix=["prlimit", "--nofile=164"], popen={"env": pmu.environment},
                      event_set="full")
    collector.sample()
    pmu.count({0: {"d512": 1e9}})
    holds(collector.sample(), gflops=8, mem_total_bytes=8192000)
    assert collector.said("without counting page_faults: it would take too many open files")


def test_counters_that_have_stopped_for_good_are_opened_again(pmu, count_with):
    collector = count_with()
    starts = pmu.logged("start")
    wait_for(lambda: not collector.sample()["ipc"] and pmu.logged("start") > starts, "a reopening")


def test_a_memory_counter_is_reopened_long_before_it_sticks_and_loses_nothing(pmu, count_with):
    pmu.rows["read0", 0, 0][0] = 2 ** 46 - 15 * 10 ** 8
    collector = count_with()
    starts = pmu.logged("start")
    for reopened in (0, 1, 1):
        pmu.count({0: {"read0": 1e9, "d512": 1e9}})
        holds(collector.sample(), mem_gb_per_s=64, gflops=8)
        assert pmu.logged("start") == starts + reopened
        if pmu.rows["read0", 0, 0][0] >= 2 ** 46:
            pmu.rows["read0", 0, 0] = [0, 0, 0]  # as a new event begins


def test_a_socket_without_a_memory_counter_leaves_the_node_without_a_sum(pmu, machine, count_with):
    for unit in (0, 1):
        machine.write(f"sys/bus/event_source/devices/uncore_imc_{unit}/cpumask", "0\n")
    collector = count_with()
    pmu.count({0: {"read0": 1e9}})
    assert [line["mem_gb_per_s"] for line in sample(collector)] == [None, "64", None]


def test_a_cpu_that_goes_offline_costs_one_interval(pmu, machine, count_with):
    collector = count_with()
    machine.write(f"{CPU}/online", "0-2\n")
    for expected in (None, 8):
        pmu.count({2: {"d512": 1e9}, 3: {"d512": 1e9}})
        holds(collector.sample(), gflops=expected)


def test_a_reload_that_changes_no_event_costs_no_interval(pmu, count_with):
    collector = count_with()
    collector.reload(peak_gflops=1000, peak_mem_gb_per_s=204.8)
    for _ in range(2):
        pmu.count({2: {"d512": SECOND}})
        holds(collector.sample(), gflops=8, peak_gflops=1000, peak_mem_gb_per_s=204.8)


def test_the_node_series_has_gflops(pmu, count_with, tmp_path):
    collector = count_with()
    pmu.count({0: EVERY_WIDTH})
    holds(collector.sample(), peak_gflops=2 * 2.4 * 32, peak_mem_gb_per_s=None)
    run("gridlog", "load", "--db", tmp_path / "db", collector.output)
    series = run("gridlog", "nodes", "--db", tmp_path / "db", "--start", "now-1h",
                 "--end", "now+1h", "--bucket", "1h", "--metric", "gflops", "--json").stdout
    assert [value for value in json.loads(series)["gflops"] if value is not None] == [45]
