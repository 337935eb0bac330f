"""gridlog db distribute. With GRIDLOG_DISTRIBUTED=1 every other test of a server uses Citus too."""

import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BUILD, wait_for
from support.lines import DAY, HOUR, Store, Stream, T
from support.postgres import find_programs
from support.world import World, answers

TODAY = int(time.time() // DAY)


@pytest.fixture
def spread(citus):
    return Store(citus.new_store())


def rows_on_workers(citus, store, table):
    return [int(rows) for rows, in citus.sql(store.path, f"""
        SELECT sum(result::int) FROM run_command_on_placements('{table}', 'SELECT count(*) FROM %s')
        GROUP BY nodename""")]


def test_a_distributed_store_and_its_copy_give_the_same_json(citus, spread, file_store, tmp_path):
    lines, back = World(32).lines, Store(tmp_path / "back.db")
    file_store.load(*lines)
    spread.load(*lines[::2])
    reply = spread.ask("db", "distribute")
    assert (reply["shards"], reply["workers"]) == (4, 2) and reply["tables_distributed"] > 0
    assert spread.ask("db", "distribute")["tables_distributed"] == 0
    assert spread.load(*lines)["loaded"] == len(lines[1::2])
    spread.ask("db", "copy", to=back.path)
    assert answers(spread) == answers(back) == answers(file_store)
    rows = rows_on_workers(citus, spread, "tasks_data")
    assert len(rows) == 2 and min(rows) > 0
    assert sum(rows) == sum("kind=tasks " in line for line in lines)


def test_new_days_reach_the_workers_and_the_readers_and_old_ones_go(citus, spread):
    nodes = [Stream(f"n{number}") for number in range(20)]
    spread.ask("db", "grant", "early")
    spread.ask("db", "distribute")
    spread.ask("db", "grant", "late")
    spread.load(*(node.tasks(day * DAY) for node in nodes for day in (1, TODAY - 40, TODAY)))
    assert sum(rows_on_workers(citus, spread, f"tasks_data_{TODAY}")) == 20
    assert spread.ask("db", "prune")["partitions_dropped"] == 1
    assert sum(rows_on_workers(citus, spread, "tasks_data")) == 20
    for role in "early", "late":
        reader = Store(spread.path.replace("admin@", f"{role}@"))
        assert len(reader.ask("stats")["node_summaries"]) == 20
        assert citus.sql(reader.path, "SELECT count(*) FROM gridlog_tasks_hours") == [["60"]]


def test_the_workers_roll_up_the_node_series(citus, spread):
    spread.ask("db", "distribute")
    spread.load(*(Stream(f"n{number % 8}").node(T + number, cpu_busy_pct=number)
                  for number in range(80)))
    log = citus.folder / "log"
    before = len(log.read_text())
    logged = Store(f"{spread.path}%20-clog_statement%3Dall")
    logged.ask("nodes", start=T, end=T + HOUR, bucket=600, metric="cpu_busy_pct")
    [query] = re.findall(r"SELECT host, min.* FROM node_samples .*", log.read_text()[before:])
    plan = [row[0].strip() for row in citus.sql(
        spread.path, "EXPLAIN " + query.replace("$1", "0").replace("$2", str(2 * T * 1000)))]
    assert plan[0].startswith("Custom Scan (Citus Adaptive)") and "Task Count: 4" in plan
    assert any("Aggregate" in step for step in plan[1:])


PAST = (TODAY - 3) * DAY


def day_of_lines(nodes, start=PAST, **values):
    chance = random.Random(start)
    times = range(start + HOUR, start + DAY, 2 * HOUR)
    return [line for at in times for node in nodes for line in (
        node.node(at, **{"forks": chance.randrange(2**33), "threads": 0, **values}),
        node.tasks(at, tasks_since_last=chance.randrange(3)),
        node.job(at, 1, start, span=2 * HOUR, cpu_user_us=chance.randrange(10**9),
                 cpu_system_us=0))]


def compressed(store):
    return {name for name, in store.sql(
        "SELECT relname FROM pg_class JOIN pg_am ON pg_am.oid = relam WHERE amname = 'columnar'"
        " AND relnamespace = current_schema()::regnamespace AND relispartition")}


def of_day(start):
    return {f"{kind}_data_{start // DAY}" for kind in ("node", "tasks", "job")}


def contents(store, start=PAST):
    views = [sorted(store.sql(f"SELECT host, time_ms, {column} FROM gridlog_{view}"))
             for view, column in [("node_samples", "forks"), ("node_hours", "samples, forks"),
                                  ("job_samples", "cpu_user_us"),
                                  ("tasks_samples", "tasks_since_last")]]
    return views + [store.ask(*question, now=now) for now in (start + 9 * HOUR, TODAY * DAY)
                    for question in (["stats"], ["hosts"])] + [
        store.ask("nodes", start=start, end=start + DAY, bucket=1800, metric="forks", now=start)]


@pytest.fixture
def pair(spread, file_store):
    """Loads lines into a distributed store and an SQLite file, and checks that they agree."""
    def load(*lines):
        spread.load(*lines)
        file_store.load(*lines)
        assert contents(spread) == contents(file_store)

    spread.ask("db", "distribute")
    return load


def test_the_loader_compresses_finished_days(pair, spread, tmp_path):
    nodes = [Stream(f"n{number}") for number in range(8)]
    pair(*day_of_lines(nodes), *day_of_lines(nodes[:6], PAST + DAY), nodes[0].node(TODAY * DAY))
    (tmp_path / "archive").touch()
    with subprocess.Popen([BUILD / "gridlog-load", "--db", spread.path, "--archive",
                           tmp_path / "archive"], stdin=subprocess.PIPE):
        wait_for(lambda: compressed(spread) == of_day(PAST) | of_day(PAST + DAY), seconds=120)
    pair()
    assert spread.count(f"pg_indexes WHERE tablename = 'node_data_{PAST // DAY}'"
                        " AND schemaname = current_schema()") == 0


def test_a_compressed_day_takes_late_lines_and_is_copied(pair, spread, file_store, tmp_path):
    nodes, back = [Stream(f"n{number}") for number in range(8)], Store(tmp_path / "back.db")
    rivals = [Stream(node.host) for node in nodes[:2]]
    rivals[0].stream, rivals[1].stream = 0, 2**64 - 1
    lines = day_of_lines(nodes)
    pair(*lines[::2])
    assert spread.ask("db", "prune")["partitions_compressed"] == 3
    pair(*lines, *day_of_lines(rivals, forks=7)[:30])
    assert spread.count("node_samples WHERE forks = 7") == 5
    spread.ask("db", "copy", to=back.path)
    assert contents(back) == contents(file_store)

    assert spread.ask("db", "prune")["partitions_compressed"] == 0
    for second in range(9):
        line = nodes[0].node(PAST + second)
        spread.load(line)
        file_store.load(line)
    assert spread.ask("db", "prune")["partitions_compressed"] == 1
    assert spread.count("node_data") == file_store.count("node_data")
    pair()

    back.ask("db", "copy", "--replace", to=spread.path)
    assert contents(spread) == contents(back) and not compressed(spread)


def test_a_compressed_day_is_pruned_by_the_hour_and_repaired(pair, spread, file_store, tmp_path):
    nodes, config = [Stream(f"n{number}") for number in range(4)], tmp_path / "conf"
    lines = day_of_lines(nodes, PAST - DAY) + day_of_lines(nodes) + day_of_lines(nodes, PAST + DAY)
    pair(*lines)
    spread.ask("db", "prune")
    config.write_text("[store]\nkeep_samples = 2d\n")
    for store in spread, file_store:
        store.ask("db", "prune", now=PAST + 2 * DAY + 6 * HOUR, config=config)
    assert compressed(spread) == of_day(PAST + DAY)
    assert contents(spread, PAST + 6 * HOUR) == contents(file_store, PAST + 6 * HOUR)
    for store in spread, file_store:
        store.ask("db", "repair")
    pair(*lines)
    assert spread.count("node_samples") == len(lines) / 3


def test_a_reader_only_puts_the_compression_off(pair, spread):
    pair(*day_of_lines([Stream()]))
    with subprocess.Popen([find_programs() / "psql", "-XqAt", "-d", spread.path], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        print("BEGIN; SELECT count(*) FROM gridlog_node_samples;", file=reader.stdin, flush=True)
        assert reader.stdout.readline() == "12\n"
        assert spread.ask("db", "prune")["partitions_compressed"] == 2
        pair(Stream("late").node(PAST))
    for _ in "the copy that lacks the late line is dropped", "and made again":
        spread.ask("db", "prune")
    assert compressed(spread) == of_day(PAST)
    pair()


def test_days_are_compressed_beside_loaders_that_write_to_them(pair, spread, file_store):
    shares = [day_of_lines([Stream(f"n{share}-{number}") for number in range(4)])
              for share in range(2)]

    def load(lines):
        for first in range(0, len(lines), 12):
            spread.load(*lines[first:first + 12])

    def prune():
        while not all(loader.done() for loader in loaders):
            spread.ask("db", "prune")

    with ThreadPoolExecutor() as pool:
        loaders = [pool.submit(load, share) for share in shares]
        for task in [pool.submit(prune), pool.submit(prune), *loaders]:
            task.result()
    for _ in range(2):
        spread.ask("db", "prune")
    assert compressed(spread) == of_day(PAST)
    pair(*shares[0], *shares[1])


def test_a_store_without_citus_is_told_what_it_lacks(postgres, file_store):
    file_store.load()
    assert "db copy" in file_store.refusal("db", "distribute")
    postgres.sql(postgres.url("postgres"), "CREATE DATABASE plain")
    assert "CREATE EXTENSION citus" in Store(postgres.url("plain")).refusal("db", "distribute")


def test_citus_without_workers_is_refused(citus):
    citus.sql(citus.url("postgres"), "CREATE DATABASE alone")
    citus.sql(citus.url("alone"), "CREATE EXTENSION citus")
    assert "citus_add_node" in Store(citus.url("alone")).refusal("db", "distribute")
