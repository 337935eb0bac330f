"""An unfinished attempt lasts only as far as a line of its scheduler vouches for it."""

import itertools
import random

import pytest

from support.lines import DAY, HOUR, Store, Stream, T, pick
from support.runs import run_lines
from support.views import query

LATER = T + 99 * DAY
UNDER_WAY = ("results_unsent", "results_in_progress", "active_batches")


def queue(stream, at, **values):
    return [stream.attempt(at, 1, T, "RUNNING", started=T, cpus=64, node_list="n1", **values),
            stream.attempt(at, 2, T, "PENDING", eligible=T, inactive=0, **values)]


def census(stream, at, **values):
    return [*queue(stream, at), stream.poll(at, census=1, **values)]


def dumped(at):
    dump = Stream("import")
    return [*queue(dump, at, source="import"), dump.poll(at, span=at - T, source="import")]


def polled(until):
    slurm = Stream("ctl")
    return [*census(slurm, T), *(slurm.poll(at) for at in range(T + 600, until + 1, 600))]


def heartbeats(*times):
    return [Stream().node(at) for at in times]


def core_seconds(store, now):
    jobs = store.ask("jobs", now=now)["jobs"]
    total, = store.ask("usage", now=now)["core_seconds"]
    assert total == sum(job["core_seconds"] for job in jobs)
    return total


@pytest.mark.parametrize("lines", [dumped, polled])
def test_hours_stop_at_the_last_line_and_a_day_later_the_jobs_are_unknown(store, lines):
    store.load(*lines(T + HOUR), *heartbeats(T + 5 * HOUR, LATER))
    for now in T + 5 * HOUR, T + 30 * HOUR, LATER:
        assert core_seconds(store, now) == 64 * HOUR
    assert pick(store.ask("stats", now=T + 5 * HOUR), *UNDER_WAY) == [1, 1, 2]
    assert store.ask("usage", now=T + 5 * HOUR)["oldest_unsent_seconds"] == [HOUR]

    assert pick(store.ask("stats", now=LATER), *UNDER_WAY, "results_done", "idle_hosts") == [
        0, 0, 0, 2, 1]
    assert pick(store.ask("usage", now=LATER), "results_done", "outcomes_failed") == [[2], [0]]
    series = store.ask("series", start=LATER, end=LATER + 60, bucket=60)
    assert pick(series, "samples", *UNDER_WAY) == [[1], [0], [0], [0]]
    assert [pick(job, "state", "outcome", "ended")
            for job in store.ask("jobs", now=LATER)["jobs"]] == [["UNKNOWN", None, None]] * 2
    assert query(store, "SELECT stage, ended, core_seconds FROM gridlog_jobs ORDER BY job") == [
        ["done", "", str(64 * HOUR)], ["done", "", "0"]]
    assert "its end is not known" in store.refusal("stats", wait=1, now=LATER)


def test_a_poller_vouches_for_its_jobs_between_their_lines(store):
    store.load(*polled(T + HOUR))
    assert core_seconds(store, T + HOUR + 20) == 64 * (HOUR + 20)


def test_a_poller_does_not_vouch_for_a_job_that_it_never_stated(store):
    slurm = Stream("ctl")
    store.load(*dumped(T + HOUR), slurm.poll(T + 2 * HOUR))
    assert core_seconds(store, T + 2 * HOUR) == 64 * HOUR
    store.load(slurm.poll(LATER, census=1, previous=T + 2 * HOUR))
    assert core_seconds(store, LATER) == 64 * HOUR
    assert store.ask("stats", now=T + 2 * DAY)["results_in_progress"] == 0


def test_a_poller_that_takes_no_census_does_not_keep_a_lost_job_running(store):
    slurm = Stream("ctl")
    store.load(*queue(slurm, T + HOUR), slurm.poll(T + HOUR), slurm.poll(LATER))
    assert core_seconds(store, LATER) == 64 * HOUR
    assert pick(store.ask("stats", now=LATER), *UNDER_WAY) == [0, 0, 0]


def test_a_poll_from_the_future_neither_adds_hours_nor_stops_them(store):
    store.load(*polled(T + HOUR), Stream("ctl").poll(T + 3650 * DAY, census=1))
    assert core_seconds(store, T + HOUR) == core_seconds(store, LATER) == 64 * HOUR


def test_a_poller_that_comes_back_loses_nothing_even_after_pruning(store, tmp_path):
    back = T + 9 * DAY
    config = tmp_path / "gridlog.conf"
    config.write_text("[store]\nkeep_jobs = 2d\nkeep_samples = 1d\n")
    store.load(*polled(T + HOUR), *heartbeats(*range(T, back + 1, DAY // 2)))
    store.ask("db", "prune", config=config, now=back)
    assert core_seconds(store, back) == 64 * HOUR

    store.load(*census(Stream("ctl"), back, previous=T + HOUR))
    assert core_seconds(store, back) == 64 * 9 * DAY
    assert store.ask("usage", now=back)["results"] == [2]
    series = store.ask("series", start=T, end=back, bucket=DAY)
    assert [set(series[key]) for key in (*UNDER_WAY, "results_done")] == [{1}, {1}, {2}, {0}]


def test_a_job_that_ended_while_the_poller_was_away_keeps_its_hours_up_to_the_last_poll(store):
    store.load(*polled(T + HOUR), Stream("ctl").poll(LATER, census=1, previous=T + HOUR))
    assert core_seconds(store, LATER) == 64 * HOUR
    assert store.ask("stats", wait=1, now=LATER)["batch_state"] == "done"


def test_the_order_of_the_lines_does_not_matter(tmp_path):
    slurm = Stream("ctl")
    parts = [polled(T + HOUR), dumped(T + 3 * DAY)[::2],
             [slurm.poll(T + 2 * DAY, census=1, previous=T + HOUR)], [slurm.poll(T + 5 * DAY)]]
    answers = []
    for number, order in enumerate(random.Random(1).sample(list(itertools.permutations(parts)), 6)):
        store = Store(tmp_path / f"{number}.db")
        for part in order:
            store.load(*part)
        answers.append([store.ask("series", start=T, end=T + 6 * DAY, bucket=HOUR),
                        *(store.ask(command, now=now) for command in ("jobs", "usage", "stats")
                          for now in (T + 30 * HOUR, LATER))])
    assert all(answer == answers[0] for answer in answers)


def test_a_report_judges_all_that_the_nodes_measured_after_the_scheduler_fell_silent(tmp_path):
    measured = [line for line in run_lines(minutes=120) if " kind=attempt " not in line]
    whole, silent = Store(tmp_path / "whole.db"), Store(tmp_path / "silent.db")
    whole.load(*run_lines(minutes=120))
    silent.load(*measured, Stream("import").attempt(T + 600, 1, T, "RUNNING", source="import",
                                                    started=T, cpus=8, node_list="n1"))
    expected = whole.ask("job", 1, now=LATER)["attempts"][0]
    for now in T + 3 * HOUR, LATER:
        report = silent.ask("job", 1, now=now)["attempts"][0]
        assert report["core_seconds"] == 8 * 600
        assert pick(report, "cpu_pct", "coverage_pct") == pick(expected, "cpu_pct", "coverage_pct")
