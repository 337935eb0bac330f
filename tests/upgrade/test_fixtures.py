"""What the first release stored gives the answers that it gave then."""

import contextlib
import json
import sqlite3

import pytest

from support import released
from support.lines import Store


def sqlite_rows(store, query):
    with contextlib.closing(sqlite3.connect(store.path)) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(query)]


def postgres_rows(postgres, store, query):
    """Without a limit, Citus does not keep the order of a subquery."""
    rows = postgres.sql(store.path, "SET timezone = UTC; SELECT row_to_json(found)"
                                    f" FROM ({query} LIMIT 1000000) AS found")
    return [json.loads(row) for row, in rows]


def check_views(engine, rows_of):
    for name, old in released.answers()["views"].items():
        rows = rows_of(old["query"])
        assert len(rows) == old["count"], name
        assert list(rows[0])[:len(old["columns"])] == old["columns"], name
        assert released.without_new_keys(rows[::old["every"]], old[engine]) == old[engine], name


def check_file_store(store):
    released.check_answers(store)
    check_views("sqlite", lambda query: sqlite_rows(store, query))


def check_server_store(postgres, store):
    released.check_answers(store)
    check_views("postgres", lambda query: postgres_rows(postgres, store, query))


def migrate_and_reload(store, folder):
    assert store.ask("db", "migrate")["version_before"] == 1
    reply = store.ask("load", *released.archive(folder))
    assert [reply["loaded"], reply["rejected"]] == [0, 0]


def test_the_sqlite_store_gives_its_answers_after_a_migration(tmp_path):
    store = released.file_store(tmp_path / "gridlog.db")
    migrate_and_reload(store, tmp_path)
    check_file_store(store)


def test_the_postgres_store_gives_them_to_its_reader_after_a_migration(postgres, tmp_path):
    store = released.server_store(postgres)
    migrate_and_reload(store, tmp_path)
    reader = released.as_reader(store)
    check_server_store(postgres, reader)
    with pytest.raises(AssertionError, match="permission denied"):
        postgres.sql(reader.path, "DELETE FROM ledger")


def test_the_archive_and_the_kept_files_give_them_in_a_new_sqlite_store(tmp_path):
    store = Store(tmp_path / "gridlog.db")
    assert store.ask("load", *released.archive(tmp_path))["rejected"] == 0
    check_file_store(store)


def test_the_archive_and_the_kept_files_give_them_in_a_new_postgres_store(postgres, server_store,
                                                                          tmp_path):
    assert server_store.ask("load", *released.archive(tmp_path))["rejected"] == 0
    check_server_store(postgres, server_store)


def test_the_store_migrates_and_is_repaired_and_restored_on_citus(citus, tmp_path):
    store, archive = released.distributed_store(citus), released.archive(tmp_path / "log")[0]
    store.sql("DROP VIEW gridlog_node_samples")
    store.sql("ALTER TABLE node_samples DROP COLUMN lines_dropped")
    store.ask("db", "migrate")
    released.check_answers(store)
    assert store.count("pg_dist_partition WHERE logicalrelid = 'job_data'::regclass") == 1

    store.ask("db", "copy", to=tmp_path / "backup.db")
    store.ask("db", "prune", "--force", now="2099-01-01T00:00:00Z")
    store.ask("db", "repair")
    store.follow(archive)
    released.check_answers(store)
    Store(tmp_path / "backup.db").ask("db", "copy", "--replace", to=store.path)
    released.check_answers(store)
