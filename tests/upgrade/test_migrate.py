"""gridlog db migrate."""

import select
import sqlite3
import subprocess

import pytest

from support import BUILD, released, wait_for
from support.lines import DAY, HOUR, Stream, T
from support.pipeline import Processes, append


@pytest.fixture(params=["sqlite", "postgres"])
def old_store(request, tmp_path):
    if request.param == "sqlite":
        return released.file_store(tmp_path / "gridlog.db")
    return released.server_store(request.getfixturevalue("postgres"))


def drop_field(store, name):
    for view in "gridlog_node_samples", "node_samples":
        store.sql(f"DROP VIEW {view}")
    for table in "node_data", "node_defaults":
        store.sql(f"ALTER TABLE {table} DROP COLUMN {name}")


def test_a_missing_column_is_an_error_until_a_migration_adds_it(store):
    node, axis = Stream(), {"start": T, "end": T + 120, "bucket": 60, "metric": "forks,threads"}
    store.load(node.node(T, forks=1, threads=2))
    drop_field(store, "forks")
    assert "db migrate" in store.refusal("nodes", **axis)

    assert store.ask("db", "migrate")["tables_and_columns_added"] == 2
    store.load(node.node(T + 60, forks=3, threads=4),
               *(Stream(f"m{n}").node(T - HOUR, forks=5, threads=6) for n in range(20)))
    reply = store.ask("nodes", hosts="n1", **axis)
    assert [reply["forks"], reply["threads"]] == [[None, 3], [2, 4]]
    assert store.count("gridlog_node_samples WHERE forks = 5 AND threads = 6") == 20
    assert store.ask("db", "migrate")["tables_and_columns_added"] == 0


def test_a_line_is_not_set_aside_for_a_missing_column(store, tmp_path):
    store.load()
    drop_field(store, "forks")
    (tmp_path / "archive").write_text(Stream().node(T, forks=1) + "\n")
    assert "db migrate" in store.follow(tmp_path / "archive", status=1)
    store.ask("db", "migrate")
    store.follow(tmp_path / "archive")
    assert [store.count("node_samples WHERE forks = 1"), store.count("rejects")] == [1, 0]


def test_the_schema_changes_whole_or_not_at_all(old_store):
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


def add_days_of_samples(store, days, hosts=9, minutes=1440):
    """To the first release's table, beside its fixture's, and without their rollups."""
    first = released.END // DAY + 1
    for day in range(first, first + days) if not store.is_file else ():
        store.sql(f"CREATE TABLE socket_samples_{day} PARTITION OF socket_samples"
                  f" FOR VALUES FROM ({day * DAY * 1000}) TO ({(day + 1) * DAY * 1000})")
    store.sql(f"""
        WITH RECURSIVE numbers (n) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers
                                       WHERE n + 1 < {days * minutes * hosts})
        INSERT INTO socket_samples (at, host, stream, seq, span, socket, cores, cpu_busy_pct, ipc,
                                    switches, page_faults, mem_total_bytes, mem_used_bytes)
        SELECT {first * DAY * 1000} + n / {hosts} * 60000, 1 + n % 3, {2**62}, n, 60000,
               n % {hosts}, 32, n % 10001, nullif(n % 3, 1), n, n * 33200, {2**37}, n * 4096
        FROM numbers""")


def digest(store):
    return store.sql("SELECT count(*), sum(at % 1000003), sum(seq), sum(host * socket), sum(cores),"
                     " sum(cpu_busy_pct), count(ipc), sum(ipc), sum(switches), sum(page_faults),"
                     " sum(mem_used_bytes), max(mem_total_bytes) FROM socket_samples")


def interrupt_and_resume(store):
    def has_moved(rows):
        try:
            return store.count("socket_data") > rows
        except (AssertionError, sqlite3.OperationalError):  # the table is not there yet
            return False

    add_days_of_samples(store, 5)
    before = digest(store)
    for rows in 0, 20_000:
        with subprocess.Popen([BUILD / "gridlog", "db", "migrate", "--db", store.path]) as mover:
            wait_for(lambda: has_moved(rows))
            mover.kill()
        if mover.returncode != 0:
            assert "run 'gridlog db migrate' again" in store.refusal("stats")
    assert store.ask("db", "migrate")["version"] == 2
    assert digest(store) == before
    released.check_answers(store)


@pytest.mark.slow
def test_a_migration_that_is_killed_goes_on_where_it_was(old_store):
    interrupt_and_resume(old_store)


@pytest.mark.slow
def test_so_it_does_on_citus(citus):
    interrupt_and_resume(released.distributed_store(citus))


def test_a_migration_reuses_the_space_of_what_it_has_moved(tmp_path):
    store = released.file_store(tmp_path / "gridlog.db")
    add_days_of_samples(store, 5)
    size, before = store.path.stat().st_size, digest(store)
    assert store.ask("db", "migrate")["rows_rewritten"] > int(before[0][0])
    assert digest(store) == before
    assert int(store.sql("PRAGMA page_count")[0][0]) * 4096 < 1.3 * size


def test_a_migration_that_fails_half_way_keeps_others_out_and_is_run_again(postgres):
    store = released.server_store(postgres)
    store.sql("CREATE VIEW mine AS SELECT * FROM job_samples")
    store.sql("CREATE VIEW proper AS SELECT * FROM gridlog_job_samples")
    rows = store.count("proper")
    assert "unfinished" in store.refusal("db", "migrate")
    assert "being migrated" in store.refusal("stats") + store.refusal("load", "/dev/null")
    store.sql("DROP VIEW mine")
    assert store.ask("db", "migrate")["version_before"] == 1
    assert store.count("proper") == rows > 0
    assert store.count("pg_tables WHERE tablename LIKE '%_old'") == 0
