"""gridlog series, and the time axis that it shares with gridlog nodes."""

import csv
import io

import pytest

from support.lines import DAY, Stream, T, iso, pick
from support.terminal import on_terminal


def finishing(stream, at, first, last):
    return [stream.task(at, f"t{number}") for number in range(first, last + 1)]


def test_a_bucket_holds_its_newest_sample_whatever_the_order_of_arrival(store):
    node = Stream()
    for at, first, last in (5, 1, 1), (35, 3, 3), (20, 2, 2), (130, 4, 7), (300, 8, 50):
        store.load(*finishing(node, T + at, first, last))
    reply = store.ask("series", start=T, end=T + 240, bucket=60)
    assert pick(reply, "samples", "results_done") == [[2, 0, 1, 0], [3, 0, 7, 0]]
    assert reply["total_hosts"] == [1, 0, 1, 0]


@pytest.mark.parametrize("command", ["series", "nodes"])
def test_the_range_is_rounded_outwards(store, command):
    store.load()
    reply = store.ask(command, start=T + 30, end=T + 150, bucket="1m")
    assert pick(reply, "start_time", "bucket_seconds", "bucket_count") == [iso(T), 60, 3]


def test_an_empty_store_gives_empty_buckets_and_no_nodes(store):
    store.load()
    assert store.ask("series", start=T, end=T + 600, bucket=60)["samples"] == [0] * 10
    reply = store.ask("nodes", start=T, end=T + 600, bucket=60)
    assert pick(reply, "bucket_count", "nodes", "samples") == [10, [], []]


@pytest.mark.parametrize("command", ["series", "nodes"])
def test_5000_buckets_pass_and_one_more_is_refused_with_a_bucket_that_would_do(store, command):
    store.load()
    assert store.ask(command, start=T, end=T + 300_000, bucket=60)["bucket_count"] == 5000
    for start, end in (T, T + 300_060), (T + 30, T + 300_030):
        message = store.refusal(command, start=start, end=end, bucket=60)
        assert "5001" in message and "5000" in message and "--bucket 120" in message
        assert store.ask(command, start=start, end=end, bucket=120)["bucket_count"] <= 5000


@pytest.mark.parametrize("flags, cause", [
    ({"bucket": 0}, "limit of 1 s"), ({"bucket": "0.5"}, "limit of 1 s"),
    ({"bucket": -60}, "limit of 1 s"), ({"bucket": "1.5"}, "whole number"),
    ({"bucket": "often"}, "--bucket"), ({"end": T}, "not after the start"),
    ({"end": T - 1}, "not after the start"), ({"start": "last week"}, "--start"),
    ({"start": "01/02/2026"}, "--start"), ({"cluster": "beta"}, "alpha"),
])
def test_a_wrong_query_says_what_to_change(store, flags, cause):
    store.load(Stream().node(T))
    assert cause in store.refusal("series", **{"start": T, "end": T + 60, "bucket": 1, **flags})


def test_the_widest_range_is_answered(store):
    store.load(Stream().node(T))
    reply = store.ask("series", start="1970-01-01", end="9999-12-31", bucket=1000 * DAY)
    assert sum(reply["samples"]) == 1


def test_times_can_be_relative_to_now_or_have_an_offset(store):
    store.load()
    assert store.ask("series", start="now-2h", end="now", bucket="5m", now=T - T % 300)[
        "bucket_count"] == 24
    assert store.ask("series", start="2026-03-01T02:00:00+02:00", end="2026-03-02",
                     bucket="1h")["start_time"] == "2026-03-01T00:00:00Z"


def test_a_series_covers_every_cluster_unless_one_is_named(store):
    store.load(Stream().task(T + 1, "a"), Stream(cluster="beta").task(T + 2, "b"),
               Stream(cluster="beta").task(T + 70, "c"))
    axis = {"start": T, "end": T + 120, "bucket": 60}
    assert store.ask("series", **axis)["results_done"] == [2, 3]
    assert store.ask("series", cluster="alpha", **axis)["results_done"] == [1, 0]


def test_csv_has_the_values_of_json_and_the_table_shows_a_gap_as_a_gap(store):
    store.load(Stream().task(T + 1, "a"))
    axis = {"start": T, "end": T + 120, "bucket": 60}
    reply = store.ask("series", **axis)
    rows = list(csv.DictReader(io.StringIO(store.run("series", "--csv", **axis).stdout)))
    assert [row.pop("time") for row in rows] == [iso(T), iso(T + 60)]
    assert len(rows[0]) == 23
    assert all([int(row[key]) if row[key] else None for row in rows] == reply[key]
               for key in rows[0])
    assert store.run("series", **axis).stdout.splitlines()[2].split()[2:5] == ["-", "-", "-"]


def test_a_terminal_gets_sparklines_with_their_gaps(store):
    node = Stream()
    store.load(*finishing(node, T, 1, 1), *finishing(node, T + 120, 2, 6))
    arguments = ["series", "--start", iso(T), "--end", iso(T + 180), "--bucket", "60"]
    assert "▃ █  max 6" in on_terminal("gridlog", *arguments, "--db", store.path)
    assert "█" not in store.run(*arguments).stdout
