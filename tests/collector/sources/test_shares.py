"""What jobs get of the node's traffic and energy, and of its GPUs."""

import contextlib
import json
import os
import shutil
import sqlite3
import stat
import subprocess
from pathlib import Path

import pytest

from support import BUILD, parse_line, run, wait_for
from support.cgroups import Tree
from support.collector import distant_epoch, holds
from support.hardware import Cards, confine, let_pass, lines_of, lustre, port, probe, zone
from support.jobs import PLUGIN, needs_plugin, sample_jobs, tell
from support.slurm import Cluster

J = 10 ** 6
LONGER_THAN_AN_EDGE = 0.6
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may speak for Slurm")


def count(machine, times):
    """Each step is 400 bytes and an error on the fabric, 30 on Ethernet, 500 read, and 60 J."""
    port(machine, "mlx5_0:1", port_xmit_data=75 * times, port_rcv_data=25 * times,
         symbol_error=times)
    machine.network(eth0={"rx": 10 * times, "tx": 20 * times})
    lustre(machine, "work-a1", read=500 * times)
    zone(machine, "0", "package-0", 40 * J * times)
    zone(machine, "1", "package-7", 20 * J * times)


def holds_one_step(line, how=0):
    __tracebackhide__ = True
    holds(line, fabric_bytes=400, fabric_errors=1, eth_bytes=30, fs_read_bytes=500,
          fs_write_bytes=0, fs_ops=5, traffic_how=how)


@pytest.fixture
def tree(machine):
    count(machine, 1)
    return Tree(machine, 1)


def test_a_job_that_is_alone_has_the_figures_of_the_node(machine, tree, begin):
    tree.running_job(7, cpus="0")
    collector = begin()
    count(machine, 2)
    line = sample_jobs(collector)[7]
    holds_one_step(line)
    holds(line, energy_j=60, energy_how=0, gpus=None)


def test_jobs_that_share_the_node_have_shared_traffic_and_parts_of_its_energy(machine, tree, begin):
    busy, _ = tree.running_job(7, cpus="0-1"), tree.running_job(8, cpus="2")
    collector = begin()
    count(machine, 2)
    machine.stat({cpu: {"user" if cpu == 0 else "idle": 10} for cpu in range(4)})
    busy.burn(100_000)
    let_pass(0.1)
    lines = sample_jobs(collector)
    for line in lines.values():
        holds_one_step(line, how=2)
        holds(line, energy_how=1)
    # Four CPUs, of which one is busy, make five parts.
    used = 100 / int(lines[7]["span"])
    assert float(lines[7]["energy_j"]) == pytest.approx(60 * (2 + used) / 5, abs=0.1)
    assert float(lines[8]["energy_j"]) == pytest.approx(60 / 5, abs=0.1)


def test_a_job_s_line_names_its_sockets_and_those_that_others_were_on(machine, tree, begin):
    tree.running_job(7, cpus="0-2")
    neighbour = tree.running_job(8, cpus="3")
    collector = begin()
    lines = sample_jobs(collector)
    holds(lines[7], sockets=1 | 1 << 7, sockets_shared=1 << 7)
    holds(lines[8], sockets=1 << 7, sockets_shared=1 << 7)
    neighbour.job.remove()
    holds(sample_jobs(collector)[7], sockets_shared=1 << 7)
    holds(sample_jobs(collector)[7], sockets=1 | 1 << 7, sockets_shared=0)


def test_a_job_gets_nothing_of_what_was_counted_before_it_began(machine, tree, begin):
    collector = begin()
    count(machine, 2)
    let_pass(LONGER_THAN_AN_EDGE + 0.4)
    tree.running_job(7)
    holds(sample_jobs(collector)[7], fabric_bytes=None, energy_j=None, traffic_how=None)
    count(machine, 3)
    holds_one_step(sample_jobs(collector)[7])


def test_a_job_gets_nothing_of_the_job_before_it(machine, tree, begin):
    first = tree.running_job(7)
    collector = begin()
    count(machine, 2)
    first.job.remove()
    tree.running_job(8)
    lines = sample_jobs(collector)
    assert lines[7]["fabric_bytes"] is None
    assert lines[8]["traffic_how"] != "0" and lines[8]["energy_how"] != "0"


def test_the_store_has_the_sums_and_a_job_keeps_its_weakest_mark(machine, tree, begin, tmp_path):
    tree.running_job(7)
    collector = begin()
    neighbour = tree.running_job(8)
    for times in (2, 3, 4):
        count(machine, times)
        machine.stat(dict.fromkeys(range(4), {"idle": times}))
        line = sample_jobs(collector)[7]
        if times == 2:
            neighbour.job.remove()
    holds(line, traffic_how=0, energy_how=0)
    collector.stop()

    def ask(*words):
        return json.loads(run("gridlog", *words, "--db", tmp_path / "db", "--json").stdout)

    ask("load", collector.output)
    nodes = ask("nodes", "--start", "now-1h", "--end", "now+1h", "--bucket", "1h", "--metric",
                "fabric_tx_bytes")
    assert sum(filter(None, nodes["fabric_tx_bytes"])) == 900
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as db:
        assert db.execute("SELECT max(traffic_how), max(energy_how), sum(fabric_bytes)"
                          " FROM job_samples WHERE job = 7").fetchall() == [(2, 1, 1200)]
        assert db.execute("SELECT sum(tx_bytes) FROM port_samples").fetchall() == [(900,)]
        assert db.execute("SELECT sum(read_bytes) FROM filesystem_samples").fetchall() == [(1500,)]


def await_samples(collector, number):
    wait_for(lambda: len(collector.lines("tasks")) >= number, f"sample {number}", pause=0.002)


@needs_root
def test_jobs_that_follow_each_other_within_an_epoch_each_have_their_own(machine, tree, begin):
    collector = begin()
    for number, job in enumerate((7, 8)):
        count(machine, 10 * number + 10)
        let_pass(LONGER_THAN_AN_EDGE)
        step = tree.running_job(job)
        tell(collector, "step-start", job, step="batch")
        await_samples(collector, 2 * number + 2)
        count(machine, 10 * number + 11)
        step.reap(step.process)
        tell(collector, "job-end", job)
        await_samples(collector, 2 * number + 3)
        step.job.remove()
        first, last = [line for line in collector.records("job") if line["job"] == str(job)]
        holds(first, fabric_bytes=None, energy_j=None)
        holds_one_step(last)
        holds(last, energy_j=60, energy_how=0)
        assert last["closed"] != "0"


def run_short_jobs(tree, collector, number):
    for job in range(number):
        step = tree.running_job(job + 1)
        tell(collector, "step-start", job + 1, step="batch")
        step.reap(step.process)
        tell(collector, "job-end", job + 1)
        step.job.remove()
    wait_for(lambda: sum(line["closed"] != "0" for line in collector.records("job")) == number,
             "each job's last line")


@needs_root
def test_a_stream_of_short_jobs_brings_few_extra_samples(tree, begin):
    collector = begin()
    run_short_jobs(tree, collector, 20)
    assert 1 < len(collector.lines("node")) <= 9


@needs_root
def test_a_node_without_such_hardware_takes_no_extra_sample(machine, begin):
    tree = Tree(machine, 1)
    collector = begin()
    run_short_jobs(tree, collector, 2)
    assert len(collector.lines("node")) == 1


def test_a_job_has_the_cards_that_it_was_given_whether_or_not_it_uses_them(
        machine, tree, begin, nvml):
    cards = Cards(machine, [1, 2, 0, 3, 4])
    for job, minors in ((7, [1]), (8, [0, 2]), (9, [])):
        confine(machine, tree.running_job(job), *minors)
    cards.set(0, gpm=0)
    cards.set(2, gpm=0)
    collector = begin()
    cards.set(0, gpm=80, used=300, millijoules=10 ** 6 + 7000)
    cards.set(2, gpm=20, used=100, millijoules=10 ** 6 + 2000)
    let_pass(0.11)
    lines = sample_jobs(collector)
    holds(lines[7], gpus=1, gpus_how=0, gpu_busy_pct=0, gpu_min_pct=0, gpu_mem_bytes=0,
          gpu_sm_pct=None)
    holds(lines[8], gpus=2, gpus_how=0, gpu_busy_pct=50.01, gpu_min_pct=20.01, gpu_sm_pct=50.02,
          gpu_mem_bytes=400, gpu_energy_j=9, node_gpus=5)
    assert int(lines[8]["gpu_mem_total_bytes"]) == 2 * int(lines[7]["gpu_mem_total_bytes"]) > 0
    holds(lines[9], gpus=None, gpu_busy_pct=None)
    assert {uuid: (line["jobs"], line["job"]) for uuid, line in lines_of(
        collector, lines[7], "gpu", "uuid").items()} == {
        "GPU-0": ("1", "8"), "GPU-1": ("1", "7"), "GPU-2": ("1", "8"), "GPU-3": ("0", None),
        "GPU-4": ("0", None)}


def test_a_part_of_a_card_is_not_counted_as_a_card(machine, tree, begin, nvml):
    Cards(machine, [0, 1, 2]).set(0, mig=1, busy=None)
    for job, minors in ((7, [0]), (8, [1]), (9, [1, 2])):
        confine(machine, tree.running_job(job), *minors)
    collector = begin()
    lines = sample_jobs(collector)
    assert [lines[job]["gpus"] for job in (7, 8, 9)] == [None] * 3
    by_uuid = lines_of(collector, lines[7], "gpu", "uuid")
    holds(by_uuid["GPU-0"], mig=1, jobs=1, job=None, busy_pct=None, temperature_c=30)
    holds(by_uuid["GPU-1"], mig=0, jobs=2, job=None, busy_pct=0)


def test_a_job_that_is_not_confined_has_the_cards_it_was_seen_on_and_is_marked(
        machine, tree, begin, nvml):
    cards = Cards(machine, [0, 1])
    other, step = tree.running_job(7), tree.running_job(70)
    machine.write(f"proc/{step.process.pid}/cgroup",
                  f"4:memory:/{step.top.path}/x:/{other.job.path}\n0::/\n")
    cards.set(1, pid0=1, pid1=step.process.pid, busy=40)
    collector = begin()
    cards.set(1, pid1=None)
    lines = sample_jobs(collector)
    holds(lines[70], gpus=1, gpus_how=1, gpu_busy_pct=40)
    holds(lines[7], gpus=None)


@needs_root
def test_the_last_line_of_a_job_on_a_shared_node_has_its_cards(machine, tree, begin, nvml):
    cards = Cards(machine, [0, 1])
    _, step = [confine(machine, tree.running_job(job), job - 7) for job in (7, 8)]
    collector = begin()
    cards.set(1, busy=70, millijoules=10 ** 6 + 4000)
    step.reap(step.process)
    tell(collector, "job-end", 8)
    [last] = wait_for(lambda: [line for line in collector.records("job") if line["closed"] != "0"])
    holds(last, job=8, gpus=1, gpu_busy_pct=70, gpu_energy_j=4, gpu_mem_bytes=None)


def make_device_files(root, minors):
    """Of a major number that is kept for local use, so that they open nothing."""
    (root / "dev").mkdir()
    try:
        for minor in minors:
            os.mknod(root / f"dev/nvidia{minor}", stat.S_IFCHR | 0o666, os.makedev(120, minor))
    except PermissionError:
        pytest.skip("making device files needs root")


def test_the_cards_of_a_job_on_real_slurm_are_those_that_slurm_gave_it(machine, nvml):
    Cards(machine, [1, 0, 2])
    make_device_files(machine.root, range(3))
    (machine.root / "sys/fs").mkdir()
    (machine.root / "sys/fs/cgroup").symlink_to("/sys/fs/cgroup")
    gres = "".join(f"Name=gpu File={machine.root}/dev/nvidia{n}\n" for n in range(3))
    config = machine.root / "conf"
    config.write_text(f"[collector]\nhost = n1\ncontrol = {machine.root}/control\n")
    with Cluster("GresTypes=gpu", gres=gres) as cluster:
        jobs = []
        for _ in range(2):
            jobs.append(cluster.submit("echo $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES; sleep 100",
                                       "-w", "n1", "--gres=gpu:1"))
            output = cluster.out / f"slurm-{jobs[-1]}.out"
            wait_for(lambda: output.exists() and output.read_text(), "the job to start")
        assert output.read_text() == "1 0\n"
        lines = [parse_line(line) for line in cluster.run(
            BUILD / "gridlogd", "-c", config, "--root", machine.root, "--epoch", "2s", "--count", 1,
            "--output", "stdout").splitlines()]
    assert {line["uuid"]: line["job"] for line in lines if line["kind"] == "gpu"} == {
        "GPU-0": str(jobs[0]), "GPU-1": str(jobs[1]), "GPU-2": None}
    for line in [line for line in lines if line["kind"] == "job"] or [{}]:
        holds(line, gpus=1, gpus_how=0, gpu_busy_pct=0)


@needs_plugin
def test_short_jobs_on_real_slurm_each_have_the_bytes_that_they_sent(machine):
    port(machine, "mlx5_0:1")
    sent = machine.root / "sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"
    shutil.rmtree(machine.root / "proc")
    (machine.root / "proc").symlink_to("/proc")
    (machine.root / "sys/fs").mkdir()
    (machine.root / "sys/fs/cgroup").symlink_to("/sys/fs/cgroup")
    config, output, control = (machine.root / name for name in ("conf", "lines", "control"))
    config.write_text(f"[collector]\nhost = n1\ncontrol = {control}\noutput = file:{output}\n"
                      f"epoch = {distant_epoch()}\n")
    with Cluster(plugstack=f"optional {PLUGIN} control={control}\n") as cluster:
        collector = cluster.start("nice", "-n", "-15", BUILD / "gridlogd", "-c", config, "--root",
                                  machine.root)
        wait_for(control.exists, "the control socket")
        jobs = [cluster.submit(f"sleep 0.7; echo {total} >{sent}", "-w", "n1", "--exclusive")
                for total in (1000, 1030)]
        for job in jobs:
            cluster.wait_for_end(job)
        assert cluster.stop(collector) == 0
    lines = [parse_line(line) for line in output.read_text().splitlines()]
    assert [(int(line["job"]), line["fabric_bytes"], line["traffic_how"]) for line in lines
            if line["kind"] == "job" and line["fabric_bytes"] not in (None, "0")] == [
        (jobs[0], "4000", "0"), (jobs[1], "120", "0")]


@pytest.fixture
def unified(machine):
    """Makes real cgroup v2 folders, which the made-up machine has for its tree."""
    mounted = [row.split()[1] for row in Path("/proc/self/mounts").read_text().splitlines()
               if row.split()[2] == "cgroup2"]
    if os.geteuid() != 0 or not mounted or not os.access(mounted[0], os.W_OK):
        pytest.skip("it needs root and a writable cgroup v2 hierarchy")
    top = Path(mounted[0]) / f"gridlog-test-gpu.{os.getpid()}"
    top.mkdir()
    (machine.root / "sys/fs").mkdir()
    (machine.root / "sys/fs/cgroup").symlink_to(top)
    sleepers = []

    def make_job(job):
        folder = top / f"system.slice/slurmstepd.scope/job_{job}"
        (folder / "step_0/user").mkdir(parents=True)
        sleepers.append(subprocess.Popen(["sleep", "100"]))
        (folder / "step_0/user/cgroup.procs").write_text(str(sleepers[-1].pid))
        return folder

    yield make_job
    for sleeper in sleepers:
        sleeper.kill()
        sleeper.wait()
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def test_on_cgroup_v2_the_cards_are_those_that_the_kernels_filter_allows(
        machine, nvml, unified, tmp_path):
    subprocess.run(["cc", "-o", tmp_path / "attach", Path(__file__).with_name("device_filter.c")],
                   check=True)
    Cards(machine, [2, 1, 0, 3])
    for job, rules in ((7, "195 0=0 1=1 2=0"), (8, "195 0=1 1=0 2=1"), (9, "195 0=0 1=0 2=0"),
                       (10, "231 0=1"), (11, None)):
        folder = unified(job)
        if rules and subprocess.run([tmp_path / "attach", folder, *rules.split()]).returncode != 0:
            pytest.skip("this kernel does not let the test attach a device filter")
    readings = probe(machine.root)
    assert [[readings[f"gpu.GPU-{n}.{key}"] for key in ("jobs", "job", "job_how")] for n in range(4)
            ] == [["1", "8", "0"], ["1", "7", "0"], ["1", "8", "0"], ["0", "-", "-"]]
