"""The real perf_event_open, with software events in the roles of hardware ones."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import BUILD
from support.cgroups import Tree
from support.collector import CPU, holds
from support.control import NOBODY, needs_root
from support.counters import (PMUS, need_perf_events, needs_libpfm, open_counters, probe,
                              use_software_set)
from support.jobs import sample_jobs

PAGES = 20000
TOUCH = f"""
import mmap
print(flush=True)
input()
memory = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
for page in range({PAGES}):
    memory[page * mmap.PAGESIZE] = 1
print(flush=True)
input()
"""


class Toucher:
    """A process that takes a known number of page faults on one CPU, when told to."""

    def __init__(self, cpu):
        self.process = subprocess.Popen(["taskset", "-c", str(cpu), sys.executable, "-c", TOUCH],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.process.stdout.readline()

    def touch(self):
        self.process.stdin.write(b"\n")
        self.process.stdout.readline()
        # Counts are scaled to the interval, which must be long beside a wait for the CPU.
        time.sleep(1.5)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.communicate(b"\n\n")


@pytest.fixture
def machine(machine):
    """This machine's CPUs 0 and 1, as the sockets 0 and 7."""
    need_perf_events()
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the test needs the CPUs 0 and 1")
    machine.write(f"{CPU}/online", "0-1\n")
    machine.write(f"{CPU}/cpu1/topology/physical_package_id", "7\n")
    (machine.root / PMUS).mkdir(parents=True)
    return machine


@pytest.fixture
def real_cgroup():
    mounts = [row.split()[1] for row in Path("/proc/mounts").read_text().splitlines()
              if row.split()[2] == "cgroup2" and os.access(row.split()[1], os.W_OK)]
    if not mounts:
        pytest.skip("there is no writable cgroup v2 hierarchy")
    folder = Path(mounts[0]) / f"gridlog-test.{os.getpid()}"
    folder.mkdir()
    yield folder
    folder.rmdir()


@pytest.mark.parametrize("prefix", [[], ["taskset", "-c", "0"]], ids=["free", "housekeeping"])
def test_events_are_counted_on_the_cpu_where_they_happen(machine, start, short_dir, prefix):
    Tree(machine, 1).running_job(1, cpus="1")
    collector = start(prefix=prefix, **use_software_set(short_dir))
    with Toucher(1) as toucher:
        sample_jobs(collector)
        toucher.touch()
        job = sample_jobs(collector)[1]
    node = collector.records("node")[-1]
    socket = collector.sockets(node)["7"]
    faults = int(socket["page_faults"])
    assert faults >= 0.98 * PAGES and int(socket["switches"]) > 0
    assert float(socket["gflops"]) * int(node["span"]) == pytest.approx(faults, rel=0.03)
    holds(job, gflops=pytest.approx(float(socket["gflops"]), rel=0.01))
    assert float(node["counted_pct"]) > 0


def test_a_job_is_counted_by_its_cgroup_beside_other_work(machine, real_cgroup, start, short_dir):
    job = Tree(machine, 1).running_job(1, cpus="0-1").job
    link = machine.root / "sys/fs/cgroup/perf_event" / job.path
    link.parent.mkdir(parents=True)
    link.symlink_to(real_cgroup)
    if probe(machine.root, "-c", configured(short_dir))["counters.job1.by"] != "cgroup":
        pytest.skip("this kernel does not count by cgroup")
    collector = start(event_dir=short_dir / "events", event_set="software",
                      count_jobs_by="cgroup")
    with Toucher(1) as inside, Toucher(1) as outside:
        (real_cgroup / "cgroup.procs").write_text(str(inside.process.pid))
        sample_jobs(collector)
        inside.touch()
        outside.touch()
        holds(sample_jobs(collector)[1], total_gflop=pytest.approx(PAGES / 1000, rel=0.02),
              counters_how=0, counted_pct=100)


def configured(folder):
    (folder / "config").write_text("[collector]\ncount_jobs_by = cgroup\n" + "".join(
        f"{key} = {value}\n" for key, value in use_software_set(folder).items()))
    return folder / "config"


def test_without_a_pmu_the_software_events_go_on(machine, start):
    if probe()["counters.cycles"] == "counted":
        pytest.skip("this machine has a PMU")
    collector = start()
    collector.sample()
    node = collector.sample()
    holds(node, gflops=None, ipc=None, counted_pct=None)
    assert all(line["switches"] is not None for line in collector.sockets(node).values())
    assert open_counters(collector.process.pid) == 2 * 3
    [said] = collector.said("count")
    assert "without hardware counters: no PMU here" in said


@needs_root
def test_without_permission_the_probe_says_so_and_the_rest_goes_on(short_dir):
    need_perf_events()
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0:
        pytest.skip("this kernel lets anyone count")
    shown = subprocess.run([shutil.copy(BUILD / "gridlogd", short_dir), "--probe"], user=NOBODY,
                           capture_output=True, text=True, check=True).stdout
    assert "counters.cycles=missing: no permission; it takes root, CAP_PERFMON" in shown
    assert "source.cpu=found" in shown


@needs_libpfm
def test_the_collector_itself_never_loads_libpfm(pmu, count_with, tmp_path):
    (tmp_path / "named.conf").write_text(
        "[events]\nflops = skx::FP_ARITH_INST_RETIRED:SCALAR_DOUBLE\n")
    collector = count_with(event_dir=tmp_path, event_set="named")
    pmu.count({0: {"scalar_d": 1e9}})
    holds(collector.sample(), gflops=1)
    maps = Path(f"/proc/{collector.process.pid}/maps").read_text()
    assert "libc" in maps and "libpfm" not in maps
