"""The store's sums and access after a repair, a rival sample, a migration or a failed commit."""

import itertools
import subprocess
import time

import pytest

from support import BUILD, released
from support.lines import DAY, HOUR, Store, Stream, T, pick

NOW = int(time.time()) // HOUR * HOUR


def cores(store, *times):
    return [pick(store.ask("stats", now=at), "total_cores", "down_cores") for at in times]


def listings(slurm, days):
    """Twice a day. The node is down on the tenth day before now."""
    return [slurm.listing(NOW + half * DAY // 2, "n1", cpus=8, drained=int(half // 2 == -10))
            for half in range(2 * days.start, 2 * days.stop)]


def test_a_repair_counts_no_node_twice(store):
    slurm = Stream("ctl")
    lines = listings(slurm, range(-25, -2))
    store.load(*lines)
    store.ask("db", "prune", "--force", now=NOW + 1000 * DAY)
    assert store.count("listing_samples") < len(lines)
    # Until the repair, this one is too old to be taken.
    lines.append(slurm.listing(NOW - DAY, "n1", cpus=16))
    store.load(lines[-1])
    store.run("db", "repair")
    store.load(slurm.listing(NOW - HOUR, "n1", cpus=32))
    assert cores(store, NOW) == [[32, 0]]

    store.load(*lines[::-2])
    store.load(*lines)
    times = [NOW - day * DAY for day in (20, 10, 9, 3, 1, 0)]
    assert cores(store, *times) == [[8, 0], [8, 8], [8, 0], [8, 0], [16, 0], [32, 0]]


def test_of_two_samples_with_one_key_only_one_counts_as_use(store):
    orders = [[(0, 1, 2)], [(0,), (1,), (2,)], [(2,), (0, 1)], [(1,), (2, 0)]]
    for number, batches in enumerate(orders):
        at, streams = T + number * DAY, sorted((Stream() for _ in range(3)), key=lambda s: s.stream)
        rivals = [[each.node(at, cpus=8, cpu_busy_pct=busy),
                   each.line("gpu", at, 60, uuid="GPU-0", minor=0, busy_pct=busy)]
                  for each, busy in zip(streams, (100, 50, 20))]
        store.load(streams[0].line("gpu", at, 60, uuid="GPU-1", minor=1, busy_pct=100))
        for batch in batches:
            store.load(*itertools.chain(*(rivals[each] for each in batch)))
        assert pick(store.ask("stats", now=at), "used_cores", "used_gpus") == [1.6, 1.2], batches


@pytest.mark.parametrize("engine", ["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.slow)])
def test_a_migrated_store_knows_what_a_new_one_does(request, tmp_path, engine):
    old = (released.file_store(tmp_path / "old.db") if engine == "SQLite"
           else released.server_store(request.getfixturevalue("postgres")))
    new = Store(tmp_path / "new.db")
    old.ask("db", "migrate")
    new.ask("load", *released.archive(tmp_path / "log"))
    for sql in ["SELECT name FROM gpu_hosts JOIN hosts ON id = host ORDER BY 1",
                "SELECT cluster, time_ms, cores, gpus FROM gridlog_capacity ORDER BY 1, 2",
                "SELECT cluster, time_ms, hosts FROM gridlog_load ORDER BY 1, 2"]:
        assert old.sql(sql) == new.sql(sql) != [], sql


def test_a_loader_that_cannot_commit_stops_reading_its_archive(file_store, tmp_path):
    node, archive = Stream(), tmp_path / "archive.log"
    line = node.tasks(T)
    archive.write_text(f"{line}\n" * 40_000 + "the third batch\n")
    file_store.load()
    file_store.sql("ALTER TABLE counters RENAME TO away")
    command = [BUILD / "gridlog-load", "--db", file_store.path, "--archive", archive]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as loader:
        assert b"Lines wait in the archive" in loader.stderr.readline()
        time.sleep(2.5)
        file_store.sql("ALTER TABLE away RENAME TO counters")
        assert b"can be written again" in loader.stderr.readline()
        assert b"set aside" in loader.stderr.readline()
        loader.communicate()


def test_a_superusers_migration_leaves_the_store_to_its_owner(postgres):
    store = released.server_store(postgres)
    Store(postgres.url(store.sql("SELECT current_database()")[0][0])).ask("db", "migrate")
    assert store.load(Stream().node(NOW))["loaded"] == 1
    assert released.as_reader(store).ask("jobs", cluster="alpha", now=released.END)["jobs"]
