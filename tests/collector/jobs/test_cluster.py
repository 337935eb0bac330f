"""Real jobs on a real Slurm, on cgroup v1."""

import json
import socket
import subprocess
import time

import pytest

from support import config_keys, wait_for
from support.cgroups import MIB
from support.collector import holds
from support.control import NOBODY
from support.jobs import (PLUGIN, NodeCollector, assert_agrees, needs_plugin, report, sample_jobs,
                          totals)
from support.slurm import Cluster

pytestmark = needs_plugin

STALE_MEMORY_SECONDS = 3  # the kernel brings memory.stat up to date every 2 s


def plugged(*settings):
    with Cluster(*settings, plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def plain():
    yield from plugged()


@pytest.fixture(scope="module")
def contained():
    yield from plugged("PrologFlags=Contain")


@pytest.fixture
def collect(short_dir):
    started = []

    def start_one(cluster, node="n1", **settings):
        started.append(NodeCollector(cluster, short_dir / node, node, **settings))
        return started[-1]

    yield start_one
    for each in started:
        if each.process.returncode is None:
            assert each.stop() == 0
        assert each.said("jobs") == []


def own_figures(cluster, job):
    return [json.loads(row) for row in (cluster.out / f"slurm-{job}.out").read_text().splitlines()]


@pytest.mark.parametrize("kind", ["plain", "contained"])
def test_two_3_s_jobs_on_one_node_between_samples_are_exact(request, collect, load, kind):
    cluster = request.getfixturevalue(kind)
    collector = collect(cluster)
    jobs = [cluster.submit(f"exec {load} {sizes} 3000", "--mem=600", "--nodelist=n1")
            for sizes in ("1500 400 30", "600 250 5")]
    for job in jobs:
        assert cluster.wait_for_end(job)["JobState"] == "COMPLETED"
        measured = collector.closed(job)
        assert measured["closed"] == ["1"]
        assert_agrees(measured, *own_figures(cluster, job))
        reported = report(collector.output, job, collector.output.parent)
        assert not reported["tail_missing"]
        assert_agrees(reported, *own_figures(cluster, job))
    assert collector.records("node") == []
    for line in collector.records("job"):
        holds(line, node_jobs=2, cpus=1, mem_limit_bytes=600 * MIB)
    sample = collector.tasks(2)
    holds(sample, tasks_completed=2, tasks_failed=0)
    assert 3000 <= int(sample["max_task_duration_ms"]) < 30000


def test_without_the_plugin_jobs_are_measured_across_a_restart_but_for_the_tail(collect, load):
    with Cluster() as cluster:
        collector = collect(cluster, epoch="1s")
        jobs = [cluster.submit(f"exec {load} {sizes} 0 hold", "--mem=600", "--nodelist=n1")
                for sizes in ("1200 400 30", "500 250 5")]
        wait_for(lambda: collector.records("job"), "a job's line")
        assert collector.stop() == 0
        collector = collect(cluster, epoch="1s")
        outputs = [cluster.out / f"slurm-{job}.out" for job in jobs]
        wait_for(lambda: all(path.exists() and path.read_text() for path in outputs), "the work")
        own = {job: own_figures(cluster, job)[0] for job in jobs}
        sample_jobs(collector)
        time.sleep(STALE_MEMORY_SECONDS)
        lines = sample_jobs(collector)
        alive = {job: totals(collector.records(), job) for job in jobs}
        cluster.run("scancel", *jobs)
        for job in jobs:
            holds(lines[job], node_jobs=2, processes=1, threads_running=0,
                  mem_used_bytes=pytest.approx(own[job]["memory_bytes"], rel=0.02))
            assert_agrees(alive[job], own[job])
            measured = collector.closed(job)
            assert measured["closed"] == ["2"]
            # A sample may still see the time that a killed job takes to give its memory back.
            assert 0 <= measured["cpu_us"] - alive[job]["cpu_us"] < 1_000_000
            reported = report(collector.output, job, collector.output.parent)
            assert reported["tail_missing"]
            assert_agrees(reported, {**own[job], "cpu_us": measured["cpu_us"]})
        assert collector.stop() == 0


def test_a_cgroup_that_vanishes_between_steps_loses_nothing_and_is_one_task(plain, collect, load):
    first, second = collect(plain, "n1"), collect(plain, "n2")
    step = f"srun --nodes=1 --ntasks=2 --cpus-per-task=1 --nodelist=n2 {load}"
    job = plain.submit(f"{step} 300 50 2 0; {step} 200 20 1 0; exit 3", "--nodes=2",
                       "--ntasks-per-node=2")
    plain.wait_for_end(job)
    own = own_figures(plain, job)
    measured = second.closed(job, incarnations=2)
    assert measured["closed"] == ["1", "1"] and len(own) == 4
    assert measured["cpu_us"] == pytest.approx(sum(task["cpu_us"] for task in own), abs=50_000)
    assert measured["write_bytes"] == pytest.approx(6 * MIB, abs=2000)
    assert report(second.output, job, second.output.parent)["cpu_us"] == pytest.approx(
        measured["cpu_us"])
    steps = second.records("step")
    assert [(line["step"], line["exact"], line["command"]) for line in steps] == [
        ("0", "1", "load"), ("1", "1", "load")]
    assert int(steps[0]["cpu_user_us"]) + int(steps[0]["cpu_system_us"]) == pytest.approx(
        own[0]["cpu_us"] + own[1]["cpu_us"], abs=50_000)
    assert [line["step"] for line in first.records("step")] == ["batch"]
    holds(first.tasks(1), tasks_completed=1, tasks_failed=1)
    holds(second.tasks(1), tasks_completed=1, tasks_failed=0)


def test_a_requeued_job_is_two_incarnations_and_two_tasks(contained, collect):
    collector = collect(contained)
    job = contained.submit('[ -n "$SLURM_RESTART_COUNT" ] || { touch ran; sleep 60; }',
                           "--nodelist=n1", "--requeue", f"--uid={NOBODY}")
    wait_for((contained.out / "ran").exists, "the first attempt")
    contained.run("scontrol", "requeue", job)

    def ran_again():
        contained.run("scontrol", "update", f"job={job}", "StartTime=now", status=None)
        return contained.state(job) == "COMPLETED"

    wait_for(ran_again, "the second attempt", 60, pause=0.3)
    assert collector.closed(job, incarnations=2)["closed"] == ["1", "1"]
    assert {line["uid"] for line in collector.records("job")} == {str(NOBODY)}
    holds(collector.tasks(2), tasks_completed=2)


def test_real_cache_shared_memory_and_an_oom_kill_are_told_apart(plain, collect, load):
    kind = subprocess.run(["stat", "-f", "-c", "%T", plain.out], capture_output=True, text=True)
    if kind.stdout.strip() == "tmpfs":
        pytest.skip("temporary files are in memory here, so they are not cache")
    collector = collect(plain)
    fill = "dd if=/dev/zero of={0} bs=1M count={1} conv=fsync; rm {0}".format
    scripts = [fill("big", 150), fill(f"/dev/shm/{plain.dir.name}", 80), f"{load} 0 300 0 0"]
    jobs = [plain.submit(script, "--mem=100", "--nodelist=n1") for script in scripts]
    for job in jobs:
        plain.wait_for_end(job)
        collector.closed(job)
    cache, shared, killed = ([line for line in collector.records("job")
                              if line["job"] == str(job)][-1] for job in jobs)
    assert int(cache["peak_used_bytes"]) < 10 * MIB < 90 * MIB < int(cache["peak_charged_bytes"])
    assert 80 * MIB < int(shared["peak_used_bytes"]) < 90 * MIB
    assert [line["total_oom_kills"] for line in (cache, shared, killed)] == ["0", "0", "1"]
    holds(collector.tasks(3), tasks_failed=1)


def test_a_step_succeeds_with_no_collector(plain):
    assert plain.run("srun", "--nodes=2", "echo", "done") == "done\ndone\n"


def test_a_collector_that_never_answers_delays_a_step_by_under_100_ms(plain):
    path = plain.dir / "control.n1"
    delays = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
        silent.bind(str(path))
        silent.listen()
        silent.settimeout(20)
        for _ in range(4):
            step = plain.start("srun", "--nodelist=n1", "--ntasks=2", "true")
            waits = []
            while not waits or b"step-end" not in waits[-1][0]:
                with silent.accept()[0] as plugin:
                    message, began = plugin.recv(4096), time.monotonic()
                    assert plugin.recv(4096) == b""
                    waits.append((message, time.monotonic() - began))
            assert step.wait(20) == 0
            delays.append(sum(wait for _, wait in waits))
    path.unlink()
    # A busy machine can add to a delay that is measured from here, or take from it.
    assert 0.05 < sorted(delays)[1] < 0.1


def test_the_plugin_and_the_collector_agree_on_the_default_socket():
    default = config_keys.defaults()["collector", "control"]
    assert default.encode() + b"\0" in PLUGIN.read_bytes()
