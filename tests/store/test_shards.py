"""gridlog db distribute. With GRIDLOG_DISTRIBUTED=1 every other test of a server uses Citus too."""

import re
import time

import pytest

from support.lines import DAY, HOUR, Store, Stream, T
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
    rows = rows_on_workers(citus, spread, "tasks_samples")
    assert len(rows) == 2 and min(rows) > 0
    assert sum(rows) == sum("kind=tasks " in line for line in lines)


def test_new_days_reach_the_workers_and_the_readers_and_old_ones_go(citus, spread):
    nodes = [Stream(f"n{number}") for number in range(20)]
    spread.ask("db", "grant", "early")
    spread.ask("db", "distribute")
    spread.ask("db", "grant", "late")
    spread.load(*(node.tasks(day * DAY) for node in nodes for day in (1, TODAY - 40, TODAY)))
    assert sum(rows_on_workers(citus, spread, f"tasks_samples_{TODAY}")) == 20
    assert spread.ask("db", "prune")["partitions_dropped"] == 1
    assert sum(rows_on_workers(citus, spread, "tasks_samples")) == 20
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


def test_a_store_without_citus_is_told_what_it_lacks(postgres, file_store):
    file_store.load()
    assert "db copy" in file_store.refusal("db", "distribute")
    postgres.sql(postgres.url("postgres"), "CREATE DATABASE plain")
    assert "CREATE EXTENSION citus" in Store(postgres.url("plain")).refusal("db", "distribute")


def test_citus_without_workers_is_refused(citus):
    citus.sql(citus.url("postgres"), "CREATE DATABASE alone")
    citus.sql(citus.url("alone"), "CREATE EXTENSION citus")
    assert "citus_add_node" in Store(citus.url("alone")).refusal("db", "distribute")
