"""A store in which the first release counted jobs twice, and let others run for ever."""

import contextlib
import lzma
import shutil
import sqlite3

import pytest

from support import TOP
from support.lines import DAY, HOUR, Store, T, pick
from support.views import query

FIXTURE = TOP / "tests/fixtures/v1-zones"
LATER = T + 99 * DAY


@pytest.fixture
def old(tmp_path, monkeypatch):
    for path in FIXTURE.glob("*.xz"):
        (tmp_path / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    for path in FIXTURE.glob("import-*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "gridlog.conf").write_text(
        f"[store]\ndb = {tmp_path}/gridlog.db\narchive = {tmp_path}/archive.log\n")
    monkeypatch.setenv("GRIDLOG_CONFIG", str(tmp_path / "gridlog.conf"))
    return Store(tmp_path / "gridlog.db")


def answers(store):
    return [store.ask("series", start=T - DAY, end=T + 2 * DAY, bucket=600),
            sorted(query(store, "SELECT * FROM gridlog_jobs")),
            *(store.ask(command, cluster=cluster, now=now) for command in ("jobs", "usage", "stats")
              for cluster in ("alpha", "renamed") for now in (T + 2000, T + 2 * HOUR, LATER))]


def rebuilt(folder, name):
    store = Store(folder / name)
    store.ask("load", folder / "archive.log", *folder.glob("import-*"))
    return store


def test_a_migration_stops_the_jobs_that_ran_for_ever(old, tmp_path):
    old.ask("db", "migrate")
    assert pick(old.ask("usage", cluster="renamed", now=LATER), "results_in_progress",
                "results_unsent", "core_seconds") == [[0], [0], [64 * 3000]]
    dumped = old.ask("job", 3, cluster="alpha", now=LATER)["attempts"][-1]
    assert pick(dumped, "state", "core_seconds") == ["UNKNOWN", 64 * HOUR]
    assert answers(old) == answers(rebuilt(tmp_path, "new.db"))


def test_the_last_poll_is_known_after_its_sample_was_pruned(old):
    with contextlib.closing(sqlite3.connect(old.path)) as db, db:
        db.execute("DELETE FROM poll_samples")
    old.ask("db", "migrate")
    assert old.ask("usage", cluster="renamed", now=LATER)["core_seconds"] == [64 * 3000]


@pytest.mark.slow
def test_its_imports_are_undone_one_by_one(old, tmp_path):
    old.ask("db", "migrate")
    first, oslo, last = (entry["kept"] for entry in old.ask("import", "--list")["imports"])
    for number, (kept, results) in enumerate([(oslo, 3), (last, 3), (first, 1)]):
        old.ask("import", undo=kept)
        assert old.ask("usage", cluster="alpha")["results"] == [results]
        assert answers(old) == answers(rebuilt(tmp_path, f"{number}.db"))
    assert old.ask("jobs", cluster="alpha")["jobs"][0]["state"] == "COMPLETED"
