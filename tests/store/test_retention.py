"""Hourly rollups, and pruning."""

import os
import random
import time

import pytest

from support import BUILD, run, wait_for
from support.lines import DAY, HOUR, Stream, T, iso, pick
from support.pipeline import Processes

START = T - T % DAY
NOW = START + 31 * DAY
METRICS = "cpu_busy_pct,mem_used_bytes,forks,jobs,cpus,net_rx_bytes_per_s"


def noisy_samples(chance, stream, times):
    def maybe(limit):
        return chance.choice([None, chance.randrange(limit), chance.randrange(limit)])

    for at in times:
        yield stream.tasks(at, chance.choice(["", "a", "b"]),
                           *(chance.randrange(9) for _ in range(5)),
                           maybe(2**50), maybe(9), published=chance.randrange(2))
        yield stream.node(at, span=chance.uniform(1, 60), cpu_busy_pct=maybe(100), forks=maybe(99),
                          mem_used_bytes=maybe(2**44), jobs=maybe(9), cpus=maybe(9),
                          net_rx_bytes_per_s=maybe(99))


def without_axis(reply):
    return {key: value for key, value in reply.items()
            if key not in ("start_time", "bucket_seconds")}


@pytest.mark.parametrize("seed", range(3))
def test_a_rollup_is_its_samples_however_they_came(store, seed):
    chance = random.Random(seed)
    times = range(START + 40, START + 80, 2)
    lines = [line for host in ("n1", "n1", "n2")
             for line in noisy_samples(chance, Stream(host), chance.sample(times, 15))]
    lines += chance.sample(lines, 20)
    chance.shuffle(lines)
    for first in range(0, len(lines), 40):
        store.load(*lines[first:first + 40])
    # Of these one-bucket series, the first is read from samples, and the last from rollups.
    fine, middling, hourly = (without_axis(store.ask(
        "nodes", start=START, end=START + 90, bucket=bucket, metric=METRICS))
        for bucket in (120, 1800, HOUR))
    assert fine == middling == hourly
    assert sum(hourly["samples"]) > 30


def test_a_sum_that_is_too_great_is_a_gap_and_stops_no_loader(store):
    node, great = Stream(), 2**63 - 1
    for at in range(4):
        store.load(node.tasks(START + at, new=great, avg=great, read=great, written=1),
                   node.attempt(START, at, 0, "FAILED", started=0, ended=START * 99,
                                cpus=2**32 - 1))
    for bucket in 60, 1800, HOUR:
        reply = store.ask("nodes", start=START, end=START + 60, bucket=bucket)
        assert pick(reply, "input_bytes_fetched", "avg_task_duration_ms",
                    "output_bytes_uploaded") == [
            [None], [None], [4]]


@pytest.fixture
def history():
    node, slurm = Stream(), Stream("ctl")
    return [
        *(node.tasks(at, new=1) for at in (START + 5, START + 65, START + DAY, NOW)),
        node.job(START + 60, 1, START, total_user_us=5_000_000, total_system_us=0),
        *(slurm.attempt(at + 60, job, at, "COMPLETED", started=at, ended=at + 60, cpus=2,
                        node_list="n1") for job, at in ((1, START), (2, NOW - 60))),
    ]


def lasting_answers(store):
    axis = {"start": START, "end": NOW + 1, "bucket": DAY}
    return [store.ask("stats", now=NOW), store.ask("usage", now=NOW), store.ask("series", **axis)]


def test_pruning_keeps_totals_rollups_and_reports_and_a_finer_query_says_so(store, history):
    store.load(*history)
    daily = {"start": START, "end": NOW + 1, "bucket": DAY}
    before = lasting_answers(store), store.ask("nodes", **daily), store.ask("job", 1, now=NOW)
    reply = store.ask("db", "prune", now=NOW)
    assert reply["samples_kept_from"] == iso(START + DAY)
    assert reply["rows_deleted"] + reply["partitions_dropped"] >= 2

    assert store.load(*history)["loaded"] == 0
    assert (lasting_answers(store), store.ask("nodes", **daily),
            store.ask("job", 1, now=NOW)) == before
    message = store.refusal("nodes", start=START, end=START + 600, bucket=60)
    assert iso(START + DAY) in message and "whole hours" in message
    assert store.ask("nodes", start=START + DAY, end=START + DAY + 1, bucket=1)["samples"] == [1]


def test_a_line_that_comes_after_its_time_was_pruned_still_reaches_its_rollup(store, history):
    store.load(*history)
    store.ask("db", "prune", now=NOW)
    store.load(Stream().tasks(START + 125, new=10))
    assert store.ask("nodes", start=START, end=START + 1, bucket=HOUR)["tasks_since_last"] == [12]


def test_each_tier_has_its_own_retention(store, history, tmp_path):
    (tmp_path / "conf").write_text("[store]\nkeep_samples=2d\nkeep_rollups=1w\nkeep_jobs=9d\n")
    store.load(*history)
    before = lasting_answers(store)
    store.ask("db", "prune", now=NOW, config=tmp_path / "conf")
    store.load(Stream("import").attempt(START + 60, 1, START, "COMPLETED", source="import",
                                        started=START, ended=START + 60, cpus=2))
    assert lasting_answers(store) == before
    assert [job["id"] for job in store.ask("jobs", now=NOW)["jobs"]] == ["2"]
    assert "no job" in store.refusal("job", 1, now=NOW)
    assert "rollups before" in store.refusal("nodes", start=START, end=NOW, bucket=DAY)


def test_the_loader_prunes_with_nobody_asking(store, tmp_path):
    now = time.time() // HOUR * HOUR
    node = Stream()
    store.load(node.tasks(now - 40 * DAY), node.tasks(now - 20 * DAY), node.tasks(now))
    (tmp_path / "archive").touch()
    run("gridlog-load", "--db", store.path, "--archive", tmp_path / "archive", input="")
    assert "no longer kept" in store.refusal("nodes", start=now - 40 * DAY, end=now, bucket=1801)
    assert sum(store.ask("nodes", start=now - 29 * DAY, end=now + 1, bucket=1800)["samples"]) == 2


def test_a_loader_that_never_catches_up_prunes_too(file_store, tmp_path):
    now, node, processes = time.time() // HOUR * HOUR, Stream(), Processes(tmp_path)
    file_store.load(*(node.tasks(now - days * DAY) for days in range(40, -1, -1)))
    (tmp_path / "archive").write_text(f"{node.tasks(now)}\n" * 40_000)
    os.truncate(tmp_path / "archive", 2**40)  # zeros, which a third batch never gets through
    try:
        processes.start(BUILD / "gridlog-load", "--db", file_store.path,
                        "--archive", tmp_path / "archive")
        wait_for(lambda: file_store.count("tasks_samples") <= 32)
    finally:
        processes.end()


def test_job_data_with_no_scheduler_line_goes_with_the_jobs(store, history, tmp_path):
    (tmp_path / "conf").write_text("[store]\nkeep_jobs = 9d\n")
    node, used = Stream(), {"cpu_user_us": 1, "cpu_system_us": 0}
    store.load(*history, node.job(START + 60, 7, START, **used), node.job(NOW, 8, NOW - 60, **used),
               node.job(START + 60, 9, START, **used),
               Stream("ctl").attempt(NOW, 9, START, "RUNNING", started=START, node_list="n1"))
    store.ask("db", "prune", now=NOW, config=tmp_path / "conf")
    assert store.sql("SELECT job FROM job_summaries ORDER BY job") == [["8"], ["9"]]
