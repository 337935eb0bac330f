"""What is particular to a store on a server. Every query test runs on one too."""

import subprocess
import time

import pytest

from support.lines import DAY, Store, Stream, T
from support.world import World, answers


def partitions(postgres, store):
    names = postgres.sql(
        store.path, "SELECT relid FROM pg_partition_tree('tasks_data') WHERE isleaf")
    counts = " UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name, in names)
    return {name: int(rows) for name, rows in postgres.sql(store.path, counts) if rows != "0"}


def test_both_engines_give_the_same_json(file_store, server_store):
    lines = World(20).lines + [Stream(name).task(T, "a", account=name) for name in ("B", "_", "é",
                                                                                    "a")]
    file_store.load(*lines)
    server_store.load(*lines)
    assert answers(server_store) == answers(file_store)


def test_a_store_is_copied_to_a_server_and_back_and_loading_goes_on(file_store, server_store,
                                                                    tmp_path):
    lines, back = World(22).lines, Store(tmp_path / "back.db")
    file_store.load(*lines[::2])
    file_store.ask("db", "copy", to=server_store.path)
    assert "has lines already" in file_store.refusal("db", "copy", to=server_store.path)
    for store in server_store, file_store:
        assert store.load(*lines)["loaded"] == len(lines[1::2])
    server_store.ask("db", "copy", to=back.path)
    assert answers(back) == answers(server_store) == answers(file_store)


def test_days_get_partitions_as_needed_and_a_wrong_clock_gets_none(postgres, server_store):
    today, node = int(time.time() // DAY), Stream()
    days = [today - 40, today, today, *range(today + 900, today + 950), 1]
    server_store.load(*(node.tasks(day * DAY + second) for second, day in enumerate(days)))
    assert partitions(postgres, server_store) == {
        f"tasks_data_{today - 40}": 1, f"tasks_data_{today}": 2, "tasks_data_other": 51}
    assert server_store.ask("db", "prune")["partitions_dropped"] == 1
    assert partitions(postgres, server_store) == {f"tasks_data_{today}": 2,
                                                  "tasks_data_other": 50}


def test_a_reader_does_not_hold_up_a_new_day(postgres, server_store):
    today, node = int(time.time() // DAY), Stream()
    server_store.load()
    with subprocess.Popen([postgres.programs / "psql", "-XqAt", "-d", server_store.path], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        print("BEGIN; SELECT count(*) FROM tasks_samples;", file=reader.stdin, flush=True)
        assert reader.stdout.readline() == "0\n"
        server_store.load(node.tasks(today * DAY))
        assert partitions(postgres, server_store) == {"tasks_data_other": 1}
    server_store.load(node.tasks(today * DAY + 1))
    assert partitions(postgres, server_store) == {f"tasks_data_{today}": 2}


def test_pruning_that_fails_says_so(postgres, server_store):
    server_store.load(Stream().tasks(T))
    postgres.sql(server_store.path, "ALTER TABLE node_hours RENAME TO elsewhere")
    assert "node_hours" in server_store.refusal("db", "prune")


def test_an_empty_schema_reads_as_an_empty_store_and_stays_empty(postgres):
    server_store = Store(postgres.new_store())
    assert server_store.ask("stats")["total_hosts"] == 0
    assert server_store.ask("db", "migrate")["version"] == 0
    assert postgres.sql(server_store.path, "SELECT to_regclass('ledger')") == [[""]]


@pytest.mark.parametrize("statement, cause", [
    ("UPDATE gridlog_version SET version = 99", "newer version"),
    ("DROP TABLE gridlog_version", "not a gridlog store"),
])
def test_a_store_that_is_not_this_programs_is_left_alone(postgres, server_store, statement, cause):
    server_store.load(Stream().tasks(T))
    postgres.sql(server_store.path, statement)
    for command in ["stats"], ["load", "/dev/null"], ["db", "migrate"], ["db", "prune"]:
        assert cause in server_store.refusal(*command)
    assert postgres.sql(server_store.path, "SELECT count(*) FROM tasks_samples") == [["1"]]


@pytest.mark.parametrize("url, cause", [
    ("postgresql://someone:secret@/none?host={}", "cannot be reached"),
    ("postgresql:///none?host={}&user=admin&password=secret@1", "does not exist"),
    ("postgresql://someone:secret@[/none?host={}", "URL is wrong"),
    ("mysql://someone:secret@/none", "postgresql://"),
])
def test_a_wrong_url_is_named_without_its_password(postgres, url, cause):
    message = Store(url.format(postgres.folder)).refusal("stats")
    assert cause in message and "secret" not in message
