"""gridlog top: the recent window, how long a job has been idle, and what is never idleness."""

import csv
import json
import random

import pytest

from support.lines import Stream, T, pick
from support.running import IDLE, NOW, for_last, running, scratch
from support.runs import GIB, MIB, working


def top(store, *arguments, now=NOW):
    return store.ask("top", *arguments, now=now)


def rows(store, *arguments, **flags):
    return {row["job"]: row for row in top(store, *arguments, **flags)["rows"]}


def test_a_job_that_worked_and_then_hung_comes_first_with_the_minute_at_which_it_stopped(store):
    def blip(host, ago):
        return {"busy": 0.05} if (host, ago) == ("n5", 30) else IDLE if ago < 100 else {}

    store.load(*running(1, busy=3), *running(2, ["n2"], 600, for_last(47, **IDLE)),
               *running(3, ["n3"], 90, **IDLE, cpus=6, cores=6),
               *running(4, ["n4", "n5"], 400, blip, cpus=1, cores=1),
               *running(5, ["n6"], vary=lambda host, ago: {} if ago < 6 else IDLE),
               *running(6, ["n7"], vary=for_last(2, **IDLE)))
    found = rows(store)
    assert [(job, *pick(row, "idle_cores", "idle_seconds", "worked_before"))
            for job, row in found.items()] == [
        (2, 8, 47 * 60, True), (3, 6, 90 * 60, False), (1, 5, 0, None), (6, 3.43, 120, True),
        (4, 2, 30 * 60, True), (5, 0.2, 0, None)]
    first = top(store, "--limit=2")
    assert first["rows"] == [found[2], found[3]] and first["has_more"]
    assert first["total"] == top(store)["total"]
    assert rows(store, now=NOW - 20 * 60)[2]["idle_seconds"] == 27 * 60
    assert rows(store, now=NOW - 50 * 60)[2]["idle_seconds"] == 0


def test_the_idle_time_is_exact_at_any_age(file_store):
    draw = random.Random(1)
    ages = [draw.randrange(7, 500) for _ in range(12)]
    hangs = [draw.randrange(1, age + 1) for age in ages]
    for job, (age, hang) in enumerate(zip(ages, hangs), 1):
        waiting = {**IDLE, "busy": job % 2 / 200}
        file_store.load(*running(job, [f"n{job}"], age, for_last(hang, **waiting)))
    found = rows(file_store)
    assert [found[job]["idle_seconds"] / 60 for job in sorted(found)] == hangs


def test_a_gap_a_stale_node_and_a_suspension_are_not_idleness(store):
    def losing(lost):
        return lambda host, ago: None if ago in lost and host != "n8" else {}

    store.load(*running(1, vary=losing(range(3)), **IDLE),
               *running(2, ["n2"], vary=losing({1, 2}), **IDLE),
               *running(3, ["n3"], vary=losing({9}), **IDLE),
               *running(4, ["n4"], attempt={"state": "SUSPENDED"}, **IDLE),
               *running(5, ["n5"], vary=lambda host, ago: IDLE if 2 <= ago < 12 else {},
                        attempt={"suspended_s": 600}, heard=T - 125),
               *running(6, ["n7", "n8"], vary=losing(range(20)), **IDLE), Stream("ctl").poll(T))
    assert {job: pick(row, "idle_cores", "idle_seconds") for job, row in rows(store).items()} == {
        1: [None, None], 2: [None, None], 3: [8, 9 * 60], 4: [None, None], 5: [0.2, 0],
        6: [8, None]}
    table = store.run("top", now=NOW).stdout
    assert "SUSPENDED" in table and "+8" in table and "3 jobs cannot be judged" in table
    assert top(store, now=NOW + 240)["total"]["measured_jobs"] == 0


def test_a_job_that_stops_while_the_poller_is_silent_may_be_suspended(file_store):
    file_store.load(*running(1, vary=for_last(10, **IDLE), heard=T - 900),
                    *running(2, ["n2"], heard=T - 900), Stream("ctl").poll(T - 900))
    assert [pick(row, "idle_cores", "confirmed") for row in rows(file_store).values()] == [
        [0.2, False], [None, False]]
    assert "Slurm was last polled" in file_store.run("top", now=NOW).stdout


def test_a_node_without_the_job_is_idle_only_if_its_collector_saw_nothing_run(store):
    def node(host, **values):
        stream = Stream(host)
        return [stream.node(T - 60 * ago, cpus=8, **values) for ago in reversed(range(25))]

    store.load(*running(1, ["n1", "n2", "n3", "n4", "n5"],
                        vary=lambda host, ago: {} if host == "n1" else None),
               *node("n2", jobs=0, cpu_busy_pct=0.1), *node("n3", jobs=0, cpu_busy_pct=90),
               *node("n4", cpu_busy_pct=0))
    assert pick(rows(store)[1], "measured_nodes", "idle_cores", "idle_nodes", "idle_nodes_seconds",
                "idle_seconds") == [2, 8.2, 1, 20 * 60, 0]


def test_work_on_gpus_or_files_is_work_and_a_core_counts_once(file_store):
    file_store.load(*running(1, gpus=4, gpu_busy_pct=45, gpu_min_pct=0, **IDLE),
                    *running(2, ["n2"], 60, for_last(33, gpu_busy_pct=0), gpus=2, gpu_busy_pct=90),
                    *running(3, ["n3"], busy=0, write_bytes=100 * MIB),
                    *running(4, ["n4"], busy=8, cpus=16, core_mean_pct=50),
                    *running(5, ["n5"], gpus=1, **IDLE))
    found = rows(file_store, "--sort=idle_gpus")
    assert [pick(found[job], "idle_gpus", "gpu_idle_seconds", "idle_seconds") for job in found] == [
        [2, 33 * 60, 0], [1, 0, 0], [None, None, 0], [None, None, 0], [None, None, None]]
    assert found[4]["idle_cores"] == 4


def test_a_shard_that_is_alone_on_its_card_does_not_hold_it(file_store):
    file_store.load(*running(1, attempt={"gpus": 0, "gpu_shares": 1}, gpus=1, gpu_busy_pct=0))
    assert pick(rows(file_store)[1], "idle_gpus", "gpu_idle_seconds") == [None, None]


def test_a_window_is_at_least_two_epochs(file_store):
    node = Stream("n1")
    file_store.load(running(1, minutes=60)[0], node.node(T, epoch=600), *(
        node.job(T - 600 * ago, 1, T - 3600, span=600, cores=8, cpu_user_us=1200 * 10**6,
                 cpu_system_us=0) for ago in range(6)))
    reply = top(file_store, now=T + 500)
    assert (reply["window_seconds"], reply["rows"][0]["idle_cores"]) == (1200, 6)


@pytest.mark.slow
def test_every_line_of_a_long_window_counts_even_with_a_value_too_great_for_its_column(store):
    def vary(host, ago):
        return {"fs_ops": 60_000_000 if ago == 7 else 0 if ago % 2 else 60}

    hosts = [f"n{number}" for number in range(150)]
    store.load(*running(1, hosts, 62, vary, {"node_list": "n[0-149]"}, busy=3))
    [row] = top(store, "--window=1h", now=T)["rows"]
    assert pick(row, "measured_nodes", "coverage_pct", "idle_cores", "fs_ops_per_s") == [
        150, 100, 150 * 5, 150 * (1_000_000 + 30)]


@pytest.fixture
def busy(store):
    shared = {"node_jobs": 2, "traffic_how": 2, "fs_ops": 900, "energy_how": 1}
    store.load(*running(1, attempt={"partition": "short"}, **shared),
               *running(2, write_bytes=5 * MIB, command="=tar", **shared),
               *running(3, ["n2", "n3"], attempt={"user": "u2"}, fs_ops=50, read_bytes=20 * MIB),
               *running(4, ["n4"], vary=lambda host, ago: {"mem_used_bytes": 30 * GIB - 60 * ago},
                        fabric_bytes=GIB, energy_j=900, **working(1)),
               *scratch("n1", 900), *scratch("n2", 50, MIB), *scratch("n3", 50, MIB))
    return store


def test_each_key_sorts_and_what_is_shared_is_marked_and_counted_once(busy):
    for key, job, figure, value in [
            ("ops", 2, "fs_ops_per_s", 900), ("io", 3, "io_bytes_per_s", 40 * MIB + 2000),
            ("memory", 4, "memory_growth_bytes_per_s", 1), ("memory", 4, "memory_pct", 93.8),
            ("fabric", 4, "fabric_bytes_per_s", GIB), ("power", 4, "power_w", 900)]:
        assert rows(busy, "--sort", key, "--limit=1")[job][figure] == value, key
    assert pick(rows(busy)[1], "fs_ops_how", "power_how") == ["shared", "estimated"]
    assert "*900" in busy.run("top", "--sort=ops", now=NOW).stdout
    assert [pick(row, "user", "jobs", "fs_ops_per_s", "fs_ops_how")
            for row in top(busy, "--by=user", "--sort=ops")["rows"]] == [
        ["u1", 3, 901, "shared"], ["u2", 1, 100, "measured"]]
    listed = list(csv.DictReader(busy.run("top", "--csv", "-j2", now=NOW).stdout.splitlines()))
    assert [pick(row, "id", "command", "fs_ops_how") for row in listed] == [
        ["2", "'=tar", "shared"]]

    [whole] = top(busy, "--by=filesystem")["rows"]
    assert pick(whole, "filesystem", "fs_ops_per_s", "write_bytes_per_s") == [
        "scratch", 1000, 2 * MIB]
    assert [pick(job, "job", "share_pct", "how") for job in whole["jobs"]] == [
        [2, 90, "shared"], [1, 90, "shared"], [3, 10, "measured"]]
    [whole] = top(busy, "--by=filesystem", "--sort=io")["rows"]
    assert [job["job"] for job in whole["jobs"]] == [3]

    for option, jobs in [("-uu2", {3}), ("-pshort", {1}), ("-wn3,n4", {3, 4}), ("-j1,4", {1, 4}),
                         ("--application==tar", {2}), ("--finding=serial_code", {4}),
                         ("-spending", set())]:
        assert set(rows(busy, option)) == jobs, option


def test_bad_input_names_the_remedy_and_watch_repeats(file_store):
    file_store.load(*running(1))
    assert "idle_gpus" in file_store.refusal("top", "--sort=cpu")
    assert "filesystem" in file_store.refusal("top", "--by=node")
    assert "ops or io" in file_store.refusal("top", "--by=filesystem", "--sort=power")
    assert "1s to 1h" in file_store.refusal("top", "--window=2d")
    assert "nobody" in file_store.run("top", "-u", "nobody", now=NOW).stderr
    watched = file_store.run("top", "--watch", "--timeout=0.3s", "--json", now=NOW).stdout
    assert watched.count('"window_seconds"') >= 2
    assert json.JSONDecoder().raw_decode(watched)[0]["rows"]


def test_wasting_jobs_are_those_under_the_thresholds_and_a_gpu_weighs_more_than_a_core(store):
    cards = {"gpus": 1, "gpus_how": 0, "busy": 1}
    store.load(*running(1, busy=3),
               *running(2, ["n2"], cpus=999, cores=999, node_cores=999, busy=900),
               *running(3, ["n3"], **cards, gpu_busy_pct=90, gpu_min_pct=90, gpus_used=1),
               *running(4, ["n4"], **cards, gpu_busy_pct=0, gpu_min_pct=0, gpus_used=0),
               *running(5, ["n5"], 7, **IDLE), *running(6, ["n6"], **IDLE))
    found = rows(store, "--wasting")
    assert list(found) == [4, 6, 1]
    assert all(row == rows(store)[job] for job, row in found.items())
    first = top(store, "--wasting", "--limit=1")
    assert first["has_more"] and first["total"]["jobs"] == 3
    assert "3 wasting jobs" in store.run("top", "--wasting", now=NOW).stdout
    assert "its own order" in store.refusal("top", "--wasting", sort="io")
