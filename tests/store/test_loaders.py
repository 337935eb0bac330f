"""Loaders that work side by side, in few statements, and the readers beside them."""

import contextlib
import re
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import BUILD, run, wait_for
from support.lines import HOUR, Store, Stream, T, iso
from support.postgres import find_programs

NOW = {"now": T + 90}


class Session:
    """A transaction of psql's, which holds its locks until the context ends."""

    def __init__(self, store, statement):
        self.psql = subprocess.Popen(
            [find_programs() / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", store.path],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.send(f"BEGIN; SET deadlock_timeout = '1h'; {statement}")
        self.await_answer()

    def send(self, statement):
        print(f"{statement}; SELECT 'done';", file=self.psql.stdin, flush=True)

    def await_answer(self):
        assert "done\n" in self.psql.stdout

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.psql.communicate()


def holding_state(store, host):
    """It stops that host's loader after the samples and rollups."""
    return Session(store, "SELECT FROM state_history WHERE kind = 0 AND subject ="
                          f" (SELECT id FROM hosts WHERE name = '{host}') FOR UPDATE")


def await_waiting(store, count):
    wait_for(lambda: store.count("pg_locks WHERE NOT granted") == count, f"{count} to wait")


def samples(nodes, at):
    return [line for node in nodes for line in (node.node(at), node.tasks(at, new=1))]


def tasks_counted(store):
    return sum(filter(None, store.ask("nodes", start=T - HOUR, end=T + HOUR,
                                      bucket=HOUR)["tasks_since_last"]))


@pytest.mark.parametrize("server", ["server_store", "citus"])
def test_a_loader_in_mid_batch_holds_up_only_those_with_its_streams(request, server, file_store):
    store = request.getfixturevalue(server)
    if server == "citus":
        store = Store(store.new_store())
        store.ask("db", "distribute")
    ours, theirs = ([Stream(f"{prefix}{number}") for number in range(20)] for prefix in "ab")
    slurm = Stream("ctl")
    # The first line of a kind and day makes a partition, which waits for every loader.
    first = [*samples(ours + theirs, T), slurm.listing(T, "b1"), slurm.poll(T)]
    stuck = samples(ours, T + 60)
    others = [*samples(theirs, T + 60), theirs[0].task(T + 60, "wrapped"),
              slurm.attempt(T + 60, 1, T, "RUNNING", started=T, node_list="b[1-5]"),
              slurm.listing(T + 60, "b1"), slurm.poll(T + 60, census=1)]
    store.load(*first)
    with ThreadPoolExecutor() as pool:
        with holding_state(store, "a0"):
            loading = pool.submit(store.load, *stuck)
            await_waiting(store, 1)
            assert store.load(*others)["loaded"] == len(others)
            file_store.load(*first, *others)
            assert store.ask("stats", **NOW) == file_store.ask("stats", **NOW)

            repeating = pool.submit(store.load, *stuck)
            await_waiting(store, 2)
            pruning = pool.submit(store.ask, "db", "prune", **NOW)
            await_waiting(store, 3)
        assert (loading.result()["loaded"], repeating.result()["loaded"]) == (len(stuck), 0)
        pruning.result()
    file_store.load(*stuck)
    assert store.ask("stats", **NOW) == file_store.ask("stats", **NOW)
    assert tasks_counted(store) == 80


def test_a_batch_that_loses_a_deadlock_is_loaded_whole(postgres, server_store):
    node, hasty = Stream(), Store(f"{server_store.path}%20-cdeadlock_timeout%3D20")
    server_store.load(*samples([node], T))
    with (ThreadPoolExecutor() as pool,
          Session(server_store, "SELECT FROM counters FOR UPDATE") as rival):
        with holding_state(server_store, "n1"):
            loading = pool.submit(hasty.load, *samples([node], T + 60))
            await_waiting(server_store, 1)
            rival.send("SELECT FROM ledger FOR UPDATE")
            await_waiting(server_store, 2)
        rival.await_answer()
    assert "deadlock detected" in (postgres.folder / "log").read_text()
    assert loading.result()["loaded"] == tasks_counted(server_store) == 2


def test_lines_that_were_read_while_a_commit_failed_are_loaded_with_it(server_store, tmp_path):
    node, archive, count = Stream(), tmp_path / "archive.log", 17_000
    archive.write_text("".join(f"{node.tasks(T + each / 10, new=1)}\n" for each in range(count)))
    server_store.load()
    server_store.sql("ALTER TABLE counters RENAME TO away")
    command = [BUILD / "gridlog-load", "--db", server_store.path, "--archive", archive]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as loader:
        assert b"Lines wait in the archive" in loader.stderr.readline()
        server_store.sql("ALTER TABLE away RENAME TO counters")
        wait_for(lambda: server_store.count("read_offsets"), "the loader")
        loader.communicate()
    assert (loader.returncode, tasks_counted(server_store)) == (0, count)


def full_poll(slurm, at, count):
    """Half of the jobs run, each on a node of its own, which has a wrapped task too."""
    return [*(slurm.attempt(at, job, T - job, "PENDING", user=f"u{job}")
              for job in range(1, count, 2)),
            *(slurm.attempt(at, job, T - job, "RUNNING", started=T, node_list=f"n{job}")
              for job in range(2, count, 2)),
            *(slurm.listing(at, f"n{number}") for number in range(count)),
            *(Stream(f"n{number}").task(at, f"t{number}", T, "running") for number in range(count)),
            *(Stream(f"n{job}").job(at, job, T) for job in range(2, count, 2)),
            slurm.poll(at, census=1)]


def test_a_full_poll_takes_a_few_statements_however_many_jobs_it_has(postgres, server_store):
    slurm, log = Stream("ctl"), postgres.folder / "log"
    logged = Store(f"{server_store.path}%20-clog_statement%3Dall%20-clog_parameter_max_length%3D0")
    server_store.load()
    for at in T, T + HOUR:
        before = log.stat().st_size
        logged.load(*full_poll(slurm, at, 600))
        assert 10 < len(re.findall(rb"LOG:  (statement|execute)", log.read_bytes()[before:])) < 200


@pytest.mark.parametrize("statistics", ["none", "from when it was small"])
def test_a_growing_store_finds_each_row_without_reading_the_others(server_store, statistics):
    def rows_read():
        [[updated, rows]] = server_store.sql(
            "SELECT sum(n_tup_upd) FILTER (WHERE relname = 'unfinished'), sum(seq_tup_read) +"
            " (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes"
            "  WHERE schemaname = current_schema())"
            " FROM pg_stat_user_tables WHERE schemaname = current_schema()")
        return int(updated) >= count - 1 and int(rows)

    slurm, count = Stream("ctl"), 2000
    if statistics != "none":
        server_store.load(slurm.attempt(T, 9999, T, "RUNNING", node_list="n[1-9]"),
                          *full_poll(slurm, T, 3))
        tables = server_store.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        server_store.sql(f"ANALYZE {', '.join(name for name, in tables)}")
    for at in T + 60, T + HOUR:
        server_store.load(*full_poll(slurm, at, count))
    assert wait_for(rows_read, "the server's statistics") < 500 * count  # not count squared


@pytest.mark.slow
def test_sqlites_log_stays_bounded_under_readers_that_always_overlap(file_store, tmp_path):
    def read():
        with contextlib.closing(sqlite3.connect(file_store.path, isolation_level=None)) as db:
            while not loaded.is_set():
                db.executescript("BEGIN; SELECT count(*) FROM ledger")
                sizes.append(Path(f"{file_store.path}-wal").stat().st_size)
                loaded.wait(0.6)
                db.execute("COMMIT")

    loaded, sizes = threading.Event(), []
    with open(tmp_path / "lines", "w") as lines:
        run("gridlog", "simulate", "--nodes", 2000, "--hours", 1,
            capture_output=False, stdout=lines)
    file_store.load()
    with ThreadPoolExecutor() as pool:
        try:
            for _ in range(2):
                pool.submit(read)
                time.sleep(0.3)
            file_store.ask("load", tmp_path / "lines", options={"timeout": 600})
        finally:
            loaded.set()
    assert 32e6 < max(sizes) < 90e6


@pytest.mark.parametrize("form", ["--csv", pytest.param("--json", marks=pytest.mark.slow)])
def test_a_list_that_nobody_reads_on_does_not_keep_sqlites_log(file_store, form):
    slurm, question = Stream("ctl"), ["jobs", "--limit", "0", "--now", iso(T + 90), form]
    file_store.load(*(slurm.attempt(T, job, T, "PENDING") for job in range(1, 2000)))
    whole = file_store.run(*question).stdout
    with subprocess.Popen([BUILD / "gridlog", *question, "--db", file_store.path],
                          stdout=subprocess.PIPE, text=True) as paged:
        start = paged.stdout.readline()
        file_store.load(slurm.poll(T + 1))
        wait_for(file_store.empty_log, "the end of the snapshot")
        assert paged.poll() is None
        assert start + paged.stdout.read() == whole


def test_many_samples_whose_keys_a_worker_has_already_count_once(citus):
    store = Store(citus.new_store())
    store.ask("db", "distribute")
    for collector in Stream(), Stream():
        store.load(*(collector.tasks(T + second, new=1) for second in range(50)))
    assert tasks_counted(store) == 50
