"""gridlog db migrate."""

import select

import pytest

from support import BUILD, released, wait_for
from support.lines import HOUR, Stream, T
from support.pipeline import Processes, append


@pytest.fixture(params=["sqlite", "postgres"])
def old_store(request, tmp_path):
    if request.param == "sqlite":
        return released.file_store(tmp_path / "gridlog.db")
    return released.server_store(request.getfixturevalue("postgres"))


def test_a_missing_column_is_an_error_until_a_migration_adds_it(store):
    node, axis = Stream(), {"start": T, "end": T + 120, "bucket": 60, "metric": "forks,threads"}
    store.load(node.node(T, forks=1, threads=2))
    store.sql("DROP VIEW gridlog_node_samples")
    store.sql("ALTER TABLE node_samples DROP COLUMN forks")
    assert "db migrate" in store.refusal("nodes", **axis)

    assert store.ask("db", "migrate")["tables_and_columns_added"] == 1
    store.load(node.node(T + 60, forks=3, threads=4),
               *(Stream(f"m{n}").node(T - HOUR, forks=5, threads=6) for n in range(20)))
    reply = store.ask("nodes", hosts="n1", **axis)
    assert [reply["forks"], reply["threads"]] == [[None, 3], [2, 4]]
    assert store.count("gridlog_node_samples WHERE forks = 5 AND threads = 6") == 20
    assert store.ask("db", "migrate")["tables_and_columns_added"] == 0


def test_a_line_is_not_set_aside_for_a_missing_column(store, tmp_path):
    store.load()
    store.sql("DROP VIEW gridlog_node_samples")
    store.sql("ALTER TABLE node_samples DROP COLUMN forks")
    (tmp_path / "archive").write_text(Stream().node(T, forks=1) + "\n")
    assert "db migrate" in store.follow(tmp_path / "archive", status=1)
    store.ask("db", "migrate")
    store.follow(tmp_path / "archive")
    assert [store.count("node_samples WHERE forks = 1"), store.count("rejects")] == [1, 0]


def test_a_migration_happens_whole_or_not_at_all(old_store):
    old_store.sql("DROP VIEW gridlog_grid")
    old_store.sql("CREATE TABLE gridlog_grid (mine INTEGER)")
    assert "gridlog_grid" in old_store.refusal("db", "migrate")
    assert "older version (1)" in old_store.refusal("stats")
    old_store.sql("DROP TABLE gridlog_grid")
    assert old_store.ask("db", "migrate")["tables_and_columns_added"] > 0


def test_a_loader_waits_for_the_migration(old_store, tmp_path):
    archive, processes = released.archive(tmp_path / "log")[0], Processes(tmp_path)
    append(archive, Stream("late").node(released.END) + "\n")
    try:
        loader = processes.start(BUILD / "gridlog-load", "--db", old_store.path,
                                 "--archive", archive)
        assert select.select([loader.stderr], [], [], 60)[0]
        assert b"db migrate" in loader.stderr.readline()
        old_store.ask("db", "migrate")
        wait_for(lambda: old_store.count("gridlog_node_samples WHERE host = 'late'"))
    finally:
        processes.end()
