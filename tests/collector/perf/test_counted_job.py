"""Jobs on the made-up machine, whose sockets have the CPUs 0-1 and 2-3."""

import time

import pytest

from support import wait_for
from support.cgroups import Tree
from support.collector import holds
from support.counters import EVENTS
from support.jobs import sample_jobs, tell

MEASURED, ESTIMATED, SHARED = 0, 1, 2


@pytest.fixture
def tree(machine):
    return Tree(machine, 2)


def interval(collector, pmu, cpus, **options):
    """Long enough that the moments at which it is read do not matter."""
    pmu.count(cpus, **options)
    time.sleep(0.15)
    return sample_jobs(collector)


def is_time_since(began, seconds):
    return 0.149 <= seconds <= time.monotonic() - began


def test_jobs_get_the_counts_of_their_own_cpus_and_sockets(pmu, tree, count_with):
    for job, cpus in ((1, "0"), (2, "1"), (3, "2-3")):
        tree.running_job(job, cpus=cpus)
    began = time.monotonic()
    collector = count_with()
    jobs = interval(collector, pmu, {
        0: {"d512": 1e9, "cycles": 1e9, "instructions": 3e9, "read0": 1e8}, 1: {"scalar_d": 1e9},
        2: {"d256": 1e9, "write1": 2e8}, 3: {"d256": 1e9}})
    holds(jobs[1], gflops=8, vector_pct=100, ipc=3, counters_how=MEASURED, mem_gb_per_s=6.4,
          mem_gb_how=SHARED, socket_balance_pct=None, suspended_ms=0)
    holds(jobs[2], gflops=1, vector_pct=0, mem_gb_per_s=6.4, mem_gb_how=SHARED)
    holds(jobs[3], gflops=8, counters_how=MEASURED, mem_gb_per_s=12.8, mem_gb_how=MEASURED)
    seconds = float(jobs[3]["total_gflop"]) / 8
    assert is_time_since(began, seconds)
    holds(jobs[3], total_mem_gb=pytest.approx(12.8 * seconds, rel=0.01))


def test_a_job_carries_the_peaks_of_its_own_cores_and_sockets(pmu, tree, count_with):
    tree.running_job(1, cpus="0-1")
    neighbour = tree.running_job(2, cpus="2")
    collector = count_with(peak_gflops=1000, peak_mem_gb_per_s=200)
    holds(interval(collector, pmu, {})[1], node_cores=2, peak_gflops=500, peak_gb_per_s=100)
    neighbour.job.remove()
    interval(collector, pmu, {})
    holds(interval(collector, pmu, {})[1], peak_gflops=500, peak_gb_per_s=200)


def test_a_lone_job_gets_the_memory_traffic_of_every_socket(pmu, tree, count_with):
    tree.running_job(1, cpus="0")
    jobs = interval(count_with(), pmu, {0: {"read0": 1e8}, 2: {"read0": 1e8}})
    holds(jobs[1], mem_gb_per_s=12.8, mem_gb_how=MEASURED)


@pytest.mark.parametrize("event", ["d512", "instructions"])
def test_imbalance_between_sockets_is_work_per_cpu(pmu, tree, count_with, event):
    tree.running_job(1, cpus="0-2")
    jobs = interval(count_with(), pmu, {0: {event: 4e9}, 1: {event: 4e9}, 2: {event: 1e9}})
    holds(jobs[1], socket_balance_pct=25)


@pytest.mark.parametrize("cpus", ["1-2", ""], ids=["overlapping", "not confined"])
def test_jobs_on_the_same_cpus_are_marked_shared(pmu, tree, count_with, cpus):
    tree.running_job(1, cpus="0-1")
    tree.running_job(2, cpus=cpus)
    jobs = interval(count_with(), pmu, {1: {"d512": 1e9}})
    for line in jobs.values():
        holds(line, gflops=8, counters_how=SHARED)


def test_other_work_on_a_jobs_cpus_marks_it_shared(pmu, machine, tree, count_with):
    step = tree.running_job(1, cpus="0")
    collector = count_with()
    for ticks, own_us, how in ((100, 1_000_000, MEASURED), (200, 500_000, SHARED)):
        machine.stat({0: {"user": ticks}, 1: {}, 2: {}, 3: {}})
        step.burn(own_us)
        holds(interval(collector, pmu, {0: {"d512": 1e9}})[1], counters_how=how)


def test_a_job_that_takes_no_time_on_anothers_cpus_shares_nothing_with_it(pmu, machine, tree,
                                                                          count_with):
    """As a suspended job does, or one whose cpuset Slurm has yet to write."""
    working, other = (tree.running_job(job, cpus="0") for job in (1, 2))
    collector = count_with()
    for ticks, other_us, how in ((100, 0, MEASURED), (204, 40_000, SHARED)):
        machine.stat({0: {"user": ticks}, 1: {}, 2: {}, 3: {}})
        working.burn(1_000_000)
        other.burn(other_us)
        jobs = interval(collector, pmu, {0: {"d512": 1e9}})
        assert (int(jobs[1]["counters_how"]), int(jobs[2]["counters_how"])) == (how, SHARED)


def test_the_spinning_of_idle_cpus_is_not_counted_as_work(pmu, machine, tree, count_with):
    machine.write("proc/cmdline", "root=/dev/sda1 idle=poll quiet\n")
    busy, half = tree.running_job(1, cpus="0-1"), tree.running_job(2, cpus="2-3")
    collector = count_with()
    machine.stat({0: {"user": 100}, 1: {"user": 100}, 2: {"user": 100}, 3: {"idle": 100}})
    busy.burn(2_000_000)
    half.burn(1_000_000)
    work = {"d512": 1e9, "cycles": 1e9, "instructions": 3e9}
    jobs = interval(collector, pmu, {0: work, 1: work, 2: work, 3: {"cycles": 1e9}})
    holds(jobs[1], gflops=16, ipc=3)
    holds(jobs[2], gflops=8, ipc=None, clock_ghz=None, total_gcycles=None, total_ginstr=None)
    node = collector.records("node")[-1]
    holds(node, gflops=24, ipc=None, clock_ghz=None)
    holds(collector.sockets(node)["0"], ipc=3)
    holds(collector.sockets(node)["7"], ipc=None, ginstr_per_s=None)


def test_a_cgroup_keeps_other_jobs_counts_out_and_totals_add_up(pmu, tree, count_with):
    steps = [tree.running_job(job, cpus="0-3") for job in (1, 2)]
    first, second = (pmu.allow_cgroup(step.job.folders()[0][0]) for step in steps)
    began = time.monotonic()
    collector = count_with(count_jobs_by="cgroup")
    for total in (1, 2):
        steps[0].burn(1_000_000)
        pmu.count({0: {"d512": 1e9, "cycles": 1e9, "instructions": 2e9}, 3: {"d512": 1e9}},
                  running={"cycles": 0.5, "d128": 0.25}, target=first)
        pmu.count({0: {"scalar_d": 3e9}}, target=second)
        jobs = interval(collector, pmu, {0: {"d512": 9e9, "read0": 1}})
        holds(jobs[1], total_gflop=64 * total, total_gcycles=2 * total, total_ginstr=4 * total,
              counted_pct=25, clock_ghz=2, counters_how=MEASURED, mem_gb_how=SHARED)
        holds(jobs[2], total_gflop=3 * total, counted_pct=100)
        assert is_time_since(began, 64 / float(jobs[1]["gflops"]))


def test_by_default_a_job_takes_no_counters_of_its_own(pmu, tree, count_with):
    pmu.allow_cgroup(tree.running_job(1, cpus="0").job.folders()[0][0])
    holds(interval(count_with(), pmu, {0: {"d512": 1e9}})[1], gflops=8)


def test_awake_scales_a_cgroups_counts_and_marks_them_estimated(pmu, tree, count_with):
    target = pmu.allow_cgroup(tree.running_job(1, cpus="0").job.folders()[0][0])
    collector = count_with(awake="200ms", count_jobs_by="cgroup")
    wait_for(pmu.is_stopped, "the counters to stop")
    pmu.count({0: {"d512": 1e9}}, target=target)
    line = interval(collector, pmu, {0: {"read0": 1}}, running=dict.fromkeys(EVENTS, 0.2))[1]
    holds(line, counters_how=ESTIMATED, mem_gb_how=ESTIMATED)
    share = float(line["counted_pct"]) / 100
    assert share < 0.9 and float(line["total_gflop"]) == pytest.approx(8 / share, rel=0.01)
    assert 4 < float(line["gflops"]) <= 8 / 0.199


def test_totals_outlive_a_restart_of_the_collector(pmu, tree, count_with):
    target = pmu.allow_cgroup(tree.running_job(1, cpus="0").job.folders()[0][0])
    for total in (8, 16):
        collector = count_with(count_jobs_by="cgroup")
        pmu.count({0: {"d512": 1e9}}, target=target)
        holds(interval(collector, pmu, {})[1], total_gflop=total)
        assert collector.stop() == 0


def test_a_job_between_two_samples_is_counted_from_its_notice_to_its_end(pmu, tree, count_with):
    collector = count_with()
    pmu.count({0: {"d512": 9e9}})
    tree.running_job(1, cpus="0")
    assert tell(collector, "step-start", 1, step="batch") == "ok"
    pmu.count({0: {"d512": 1e9}})
    time.sleep(0.15)
    assert tell(collector, "job-end", 1) == "ok"
    [line] = wait_for(lambda: collector.records("job"), "its line")
    holds(line, gflops=8)


def test_without_notices_no_job_gets_the_counts_of_the_one_before_or_after(pmu, tree, count_with):
    step = tree.running_job(1, cpus="0")
    collector = count_with()
    total = float(interval(collector, pmu, {0: {"d512": 1e9}})[1]["total_gflop"])
    step.job.remove()
    tree.running_job(2, cpus="0")
    jobs = interval(collector, pmu, {0: {"d512": 9e9}})
    holds(jobs[1], gflops=None, total_gflop=total)
    holds(jobs[2], gflops=None, mem_gb_per_s=None, total_gflop=None, counters_how=None)
    holds(interval(collector, pmu, {0: {"d512": 2e9}})[2], gflops=16, counters_how=MEASURED)
