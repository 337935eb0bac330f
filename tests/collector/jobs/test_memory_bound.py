"""The top of a job's memory need, on made-up cgroups."""

import os

import pytest

from support.cgroups import MIB, PAGE, Tree
from support.collector import holds
from support.jobs import sample_jobs, tell

GIB = 1024 * MIB
STREAM = 64 * MIB  # the cache that any job is allowed

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may speak for Slurm")


class Streamer:
    """A job of 20 MiB that has been seen, and has since filled its 4 GiB with cache."""

    def __init__(self, tree, start):
        self.step = tree.running_job(1, limit=4 * GIB, anon=20 * MIB)
        self.job, self.process = self.step.job, self.step.process
        self.collector, self.read = start(), 0
        sample_jobs(self.collector)
        assert self.bound() == 20 * MIB + STREAM

    def bound(self, streamed=5 * GIB, written=0, **figures):
        self.read += streamed
        self.process.set(read=self.read, storage=self.read, written=written)
        self.job.set(**{"cache": 4 * GIB - figures.get("anon", 20 * MIB), **figures})
        return int(sample_jobs(self.collector)[1]["peak_bound_bytes"])


@pytest.fixture
def streamer(tree, start):
    return Streamer(tree, start)


def test_a_peak_between_samples_is_bounded_by_the_kernels(tree, start):
    job = tree.running_job(1, limit=GIB, anon=20 * MIB).job
    collector = start()
    sample_jobs(collector)
    job.set(peak=335 * MIB, faults=10**6)
    holds(sample_jobs(collector)[1], peak_used_bytes=20 * MIB, peak_bound_bytes=335 * MIB)


def test_a_live_process_that_allocates_all_the_time_is_bounded_by_its_mark(streamer):
    streamer.process.set_memory(resident=20 * MIB, mark=300 * MIB, faults=10**7)
    assert streamer.bound(faults=10**7) == 300 * MIB + STREAM


def test_processes_that_peak_together_and_end_unseen_are_bounded_by_their_faults(streamer):
    assert streamer.bound(faults=8 * 100 * MIB // PAGE) >= 820 * MIB


@needs_root
def test_the_greatest_mark_of_a_step_is_no_bound_for_its_processes_together(streamer):
    streamer.job.set(faults=8 * 100 * MIB // PAGE)
    streamer.process.set(read=20 * GIB, storage=20 * GIB)
    tell(streamer.collector, "step-end", 1, step="batch", peak_rss=100 * MIB)
    tell(streamer.collector, "job-end", 1)
    holds(streamer.collector.records("job")[-1], closed=1, peak_bound_bytes=920 * MIB + STREAM)


def test_a_fault_can_bring_a_huge_page(streamer, machine):
    machine.write("proc/vmstat", "pgfault 1\nthp_fault_alloc 400\n")
    assert 820 * MIB <= streamer.bound(faults=400, huge_faults=400) < GIB


def test_cache_that_stayed_was_not_needed_whatever_came_and_went(streamer):
    streamer.bound(streamed=0, cache=3 * GIB)
    streamer.process.set_memory(resident=20 * MIB, mark=2 * GIB, faults=10**7)
    assert streamer.bound(streamed=0, cache=3 * GIB, faults=10**7) == 2 * GIB


@pytest.mark.parametrize("kind", ["mapped", "active"])
def test_files_in_use_are_needed(streamer, kind):
    assert streamer.bound(**{kind: 600 * MIB}) == 620 * MIB + STREAM


@pytest.mark.parametrize("charged", [0, 600 * MIB], ids=["to another", "to the job"])
def test_a_mapped_file_counts_once_whoever_is_charged(tree, start, charged):
    step = tree.running_job(1, limit=4 * GIB, anon=20 * MIB, cache=charged, mapped=charged)
    step.process.set_memory(resident=620 * MIB, mapped=600 * MIB).set()
    collector = start()
    holds(sample_jobs(collector)[1], peak_used_bytes=20 * MIB, peak_bound_bytes=620 * MIB)
    step.process.set_memory().set()
    step.job.set(mapped=0)
    holds(sample_jobs(collector)[1], peak_bound_bytes=620 * MIB)


@pytest.mark.parametrize("kinds, bound", [(["cache", "mapped"], 620), (["anon"], 1220)],
                         ids=["it was the file", "it was not"])
def test_a_charge_that_the_statistics_lack_so_far_counts_once(tree, start, kinds, bound):
    step = tree.running_job(1, limit=4 * GIB, anon=20 * MIB)
    collector = start()
    sample_jobs(collector)
    step.job.set(unreported=600 * MIB, faults=10**6)
    step.process.set_memory(resident=620 * MIB, mapped=600 * MIB).set()
    holds(sample_jobs(collector)[1], peak_bound_bytes=620 * MIB)
    step.job.set(unreported=0, **{kind: getattr(step.job, kind) + 600 * MIB for kind in kinds})
    holds(sample_jobs(collector)[1], peak_bound_bytes=bound * MIB)


def test_writes_count_as_memory_only_where_tmpfs_may_have_had_them(streamer, machine):
    assert streamer.bound(written=GIB) == 20 * MIB + STREAM
    machine.write("dev/shm/scratch", "")
    assert streamer.bound(written=2 * GIB) == GIB + 20 * MIB + STREAM


def test_a_step_that_ended_unseen_may_have_filled_tmpfs(streamer, machine):
    assert streamer.bound(faults=256) < 110 * MIB
    machine.write("dev/shm/scratch", "")
    assert streamer.bound(faults=512) == 4 * GIB


def test_a_step_that_ended_unseen_may_have_filled_the_cache_again(streamer):
    streamer.bound(streamed=0, cache=3 * GIB)
    assert streamer.bound(streamed=0, cache=3 * GIB, faults=10**7) == 4 * GIB


def test_the_bound_outlives_a_restart(streamer, start):
    assert streamer.bound(mapped=600 * MIB) == 620 * MIB + STREAM
    streamer.collector.stop()
    streamer.collector = start()
    assert streamer.bound(mapped=0) == 620 * MIB + STREAM


def test_a_job_first_seen_late_is_bounded_by_the_kernels_peak(tree, start):
    tree.running_job(1, limit=4 * GIB, anon=20 * MIB, cache=3 * GIB, peak=4 * GIB, faults=10**7)
    holds(sample_jobs(start())[1], peak_bound_bytes=4 * GIB)


def test_huge_pages_that_count_against_the_limit_are_used_memory(machine, start):
    Tree(machine, 2).running_job(1, limit=48 * GIB, anon=GIB, huge=40 * GIB)
    holds(sample_jobs(start())[1], mem_used_bytes=41 * GIB, peak_used_bytes=41 * GIB,
          peak_bound_bytes=41 * GIB)


def test_refaults_are_counted_for_each_interval(streamer):
    for total, pages in (1000, 1000), (1000, 0):
        streamer.job.set(refaults=total)
        holds(sample_jobs(streamer.collector)[1], refault_bytes=pages * PAGE)
