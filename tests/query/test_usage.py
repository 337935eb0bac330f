"""gridlog usage, and users' text in every format."""

import contextlib
import csv
import io
import itertools
import sqlite3

import pytest

from support.lines import DAY, HOUR, Stream, T, pick
from support.terminal import on_terminal


def test_groups_are_ordered_by_results_and_then_by_key(store):
    node = Stream()
    store.load(node.task(T, "a", account="z"), node.task(T, "b", account="z", user="u2"),
               node.task(T, "c", account="b"), node.task(T, "d"))
    assert pick(store.ask("usage"), "group_kind", "keys", "results") == [
        "party", ["z", "", "b"], [2, 1, 1]]
    assert pick(store.ask("usage", by="user"), "group_kind", "keys") == ["user", ["u1", "u2"]]
    assert "account, user" in store.refusal("usage", by="planet")


def test_allocated_time_counts_up_to_now_and_outcomes_for_a_day(store):
    slurm = Stream("ctl")
    store.load(
        slurm.attempt(T - DAY, 1, T - 2 * DAY, "FAILED", started=T - DAY - 10, ended=T - DAY,
                      cpus=4),
        slurm.attempt(T, 2, T - 99, "NODE_FAIL", started=T - 50, ended=T - 40, cpus=1,
                      suspended_s=3),
        slurm.attempt(T, 3, T - 99, "RUNNING", started=T - 20, cpus=8, gpus=2),
        slurm.attempt(T, 4, T - 99, "PENDING", eligible=T - 30, inactive=0, count=5, array_job=4),
        slurm.attempt(T, 5, T - 999, "PENDING", inactive=1))
    assert pick(store.ask("usage", now=T + 5), "results", "results_inactive", "results_unsent",
                "results_in_progress", "results_done", "outcomes_failed", "oldest_unsent_seconds",
                "core_seconds", "gpu_seconds") == [
        [9], [1], [5], [1], [2], [1], [35], [40 + 7 + 200], [50]]


def test_a_job_stops_adding_time_when_its_cluster_falls_silent(store):
    store.load(Stream("ctl").attempt(T, 3, T - 99, "RUNNING", started=T - 20, cpus=8))
    assert store.ask("usage", now=T + 300 * DAY)["core_seconds"] == [160]


@pytest.mark.parametrize("account", [
    "=cmd|' /C calc'!A0", "+1", "-", "@x", 'a"b,c;d', "two\nlines", "\x1b[2J\x07", "\x9b2J",
    "<script>", "'; DROP TABLE results; --", "%s%n", "日本語", "back\\slash"])
def test_a_users_text_stays_text(store, account):
    store.load(Stream().task(T, "a", account=account, name=account))
    assert store.ask("usage")["keys"] == [account]
    assert [job["name"] for job in store.ask("jobs", account=account)["jobs"]] == [account]
    cell = list(csv.reader(io.StringIO(store.run("usage", "--csv").stdout)))[1][0]
    assert cell == ("'" if account[0] in "=+-@" else "") + account
    for arguments, lines in (["usage"], 4), (["jobs"], 3), (["usage", "--csv"], 2):
        shown = on_terminal("gridlog", *arguments, "--db", store.path)
        assert len(shown.splitlines()) == lines and shown.replace("\n", "").isprintable()


def test_bytes_that_are_not_utf8_are_shown_as_escapes(store):
    store.load(Stream().task(T, "a", account=b"caf\xe9"))
    assert store.ask("usage")["keys"] == ["caf\\xe9"]


def test_the_account_of_a_wrapped_task_is_marked_as_claimed(store):
    node = Stream("n1")
    store.load(Stream("ctl").attempt(T, 7, T - 90, "COMPLETED", started=T - 90, ended=T, cpus=1,
                                     account="phys"),
               node.task(T, "a", T - 36, account="phys", cpus=100), node.task(T, "b", T - 5),
               node.task(T, "c", T - 10, "running", account="phys"),
               node.task(T + 99, "d", T + 50, account="phys"))
    assert pick(store.ask("usage", now=T), "keys", "results", "results_claimed", "core_seconds",
                "core_seconds_claimed") == [["phys", ""], [3, 1], [2, 0], [90, 5], [3610, 0]]
    heading, phys, *_ = map(str.split, store.run("usage", now=T).stdout.splitlines())
    assert [phys[heading.index(title)] for title in ("CORE-HOURS", "CLAIMED-H")] == [
        "0.03", "1.00"]
    assert {job["id"]: job["account_claimed"] for job in store.ask("jobs", now=T)["jobs"]} == {
        "7": False, "a": True, "b": False, "c": True}
    assert store.run("jobs", now=T).stdout.count("phys (claimed)") == 2
    assert ",phys,true," in store.run("jobs", "--csv", now=T).stdout
    assert "phys (claimed)" in store.run("job", "a", now=T).stdout
    assert "claimed" not in store.run("job", "7", now=T).stdout


@pytest.mark.parametrize("sign", [
    lambda slurm: slurm.poll(T, census=1), lambda slurm: slurm.poll(T, source="import"),
    lambda slurm: slurm.attempt(T, 7, T, "PENDING", account="other", user="u2")],
    ids=["polled", "imported", "with a job"])
def test_claimed_hours_are_an_account_s_own_only_where_there_is_no_scheduler(store, sign):
    def hours(cluster):
        found = []
        for by, key in ("account", "phys"), ("user", "u1"):
            usage = store.ask("usage", now=T, cluster=cluster, by=by)
            row = usage["keys"].index(key)
            assert usage["core_seconds_claimed"][row] == 2 * HOUR
            found += [usage["core_seconds"][row] / HOUR,
                      store.ask("waste", now=T, cluster=cluster, by=by)["total"]["core_hours"]]
        return found, usage["claimed_apart"]

    store.load(*(Stream("n1", cluster).task(T, "a", T - HOUR, account="phys", cpus=2)
                 for cluster in ("alpha", "beta")), sign(Stream("ctl")))
    assert hours("alpha") == ([0] * 4, True)
    assert hours("beta") == ([2] * 4, False)


def test_a_task_counts_with_no_more_cpus_than_its_node_has_in_any_order(store):
    def lines_of(node):
        return [node.task(T - 5, node.host, T - 10, "running", account=node.host, cpus=4096),
                node.task(T, node.host, T - 10, account=node.host, cpus=4096),
                node.node(T - 60, cpus=8), node.node(T, cpus=4)]

    orders = [[lines[i] for i in order]
              for number, order in enumerate(itertools.permutations(range(4)))
              for lines in [lines_of(Stream(f"n{number}"))]]
    store.load(Stream("n0").task(T, "modest", T - 10, account="z", cpus=3))
    for lines in zip(*orders):
        store.load(*lines)
    assert pick(store.ask("usage", now=T), "core_seconds", "core_seconds_claimed") == [
        [80] * 24 + [30]] * 2
    assert sorted(job["cpus"] for job in store.ask("jobs", now=T, limit=0)["jobs"]) == [
        3] + [8] * 24


def test_the_migration_from_version_1_limits_the_tasks_that_are_stored(store, request):
    def change(script, version):
        if str(store.path).startswith("postgres"):
            request.getfixturevalue("postgres").sql(
                store.path, f"{script}; UPDATE gridlog_version SET version = {version}")
        else:
            with contextlib.closing(sqlite3.connect(store.path)) as db:
                db.executescript(f"{script}; PRAGMA user_version = {version}")

    def seconds():
        return pick(store.ask("usage", now=T), "keys", "core_seconds", "core_seconds_claimed")

    node, unheard = Stream("n1"), Stream("n2")
    store.load(node.node(T - DAY, cpus=8), node.node(T, cpus=4))
    change("UPDATE hosts SET most_cpus = NULL", store.ask("db", "migrate")["version"])
    store.load(node.task(T, "a", T - 10, account="x", cpus=4096), node.task(T, "b", T - 1, cpus=9),
               node.task(T, "c", T - 10, "running", account="x", cpus=100),
               node.task(T, "d", T - 10, account="x", cpus=6),
               unheard.task(T, "e", T - 10, account="y", cpus=50))
    assert seconds()[1] == [42020, 9, 500]
    change("DROP INDEX task_events_by_host; ALTER TABLE hosts DROP COLUMN most_cpus", 1)
    store.ask("db", "migrate")
    assert seconds() == [["x", "", "y"], [220, 8, 500], [220, 0, 500]]
    store.load(node.task(T, "c", T - 10, account="x", cpus=100), unheard.node(T, cpus=2))
    assert seconds() == [["x", "", "y"], [220, 8, 20], [220, 0, 20]]


def test_time_past_the_greatest_number_is_a_gap_and_stops_no_other_figure(store):
    node = Stream("n1")
    store.load(node.task(T, "a", T - 5, account="small"))
    for batch in range(2):
        store.load(*(node.attempt(T, 10 * batch + ord(user), 1, "COMPLETED", started=1, ended=T,
                                  account="huge", cpus=2**32 - 1, user=user) for user in "ab"))
    assert pick(store.ask("usage", now=T), "results", "core_seconds", "core_seconds_claimed") == [
        [4, 1], [None, 0], [0, 5]]
    assert "small" in store.run("usage", now=T).stdout
