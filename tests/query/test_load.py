"""gridlog load, and a store that cannot be used."""

import gzip
import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from support import BUILD, TOP, run
from support.lines import Stream, T, pick

BATCH_LINES = 16384


@pytest.fixture
def store(file_store):
    return file_store


def three():
    node = Stream()
    return [node.task(T + number, f"t{number}") for number in range(3)]


def load(store, tmp_path, content, name="lines", status=0):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return json.loads(store.run("load", "--json", tmp_path / name, status=status).stdout)


FORMS = {
    "syslog": lambda lines: "".join(f"Sep 21 14:14:00 n1 gridlog[7]: {x}\n" for x in lines),
    "journalctl": lambda lines: "-- Boot 1234 --\n" + "".join(
        f"Sep 21 14:14:00 n1 gridlog: {x}\n" for x in lines),
    "journalctl json": lambda lines: "".join(
        json.dumps({"MESSAGE": x, "PRIORITY": "6"}) + "\n" for x in lines),
    "journalctl verbose": lambda lines: "".join(
        f"Mon 2026-09-21 14:14:00.000001 UTC [s=4f;i=3]\r\n    _PID=7\r\n    MESSAGE={x}\r\n"
        f"    SYSLOG_RAW=<134>gridlog: {x}\r\n" for x in lines),
    "journalctl export": lambda lines: "".join(
        f"__CURSOR=s=4f;i=3\nMESSAGE={x}\nBYTES\n\4\0\0\0\0\0\0\0a\n\nb\n\n" for x in lines),
    "journalctl json through jq": lambda lines: "".join(
        json.dumps({"A": "MESSAGE", "B": [1], "MESSAGE": x, "C": "}"}, indent=2) + "\n"
        for x in lines),
    "joined": lambda lines: f"__CURSOR=s=4f\nMESSAGE={lines[0]}\n_PID=7{lines[1]}\n{lines[2]}\n",
    "zeros of a power cut": lambda lines: "\0" * 8192 + "\n".join(lines),
    "windows": lambda lines: "\ufeff" + "\r\n\r\n".join(lines) + " \r\n",
    "no last newline": "\n".join,
    "gzip": lambda lines: b"".join(gzip.compress(f"{x}\n".encode()) for x in lines),
    "newer": lambda lines: "".join(
        x.replace("v=1", "v=99").replace(" end", " novel=1 end").replace(" novel=1 ended", " ended")
        + "\n" for x in lines),
}


@pytest.mark.parametrize("form", FORMS)
def test_lines_load_in_the_forms_in_which_they_are_kept(store, tmp_path, form):
    lines = three()
    assert pick(load(store, tmp_path, FORMS[form](lines)), "loaded", "rejected") == [3, 0]
    assert pick(store.load(*lines), "loaded", "repeated") == [0, 3]
    assert store.ask("stats")["results_done"] == 3


@pytest.mark.parametrize("spoil, reason", [
    (lambda x: x[:-20], "cut"),
    (lambda x: x.replace("cpus=1", "cpus=-1"), "cpus"),
    (lambda x: x.replace("cpus=1", "cpus=" + "9" * 20), "cpus"),
    (lambda x: x.replace(" cpus=1", ""), "keys"),
    (lambda x: x.replace("kind=task", "kind=novel"), "'novel' is unknown"),
    (lambda x: x.replace("user=u1", "user=%zz"), "user"),
    (lambda x: x.replace("user=u1", "user=\0"), "NUL"),
    (lambda x: x.replace("user=u1", "user=" + "x" * 7500), "7,680"),
    (lambda x: x.replace("user=u1", "user=" + "x" * 3_000_000), "7,680"),
    (lambda x: "kernel: hello", "not a gridlog line"),
])
def test_a_bad_line_is_set_aside_with_its_reason_and_the_others_load(store, tmp_path, spoil,
                                                                     reason):
    lines = three()
    lines[1] = spoil(lines[1])
    (tmp_path / "lines").write_text("\n".join(lines) + "\n")
    done = store.run("load", tmp_path / "lines")
    assert "2 loaded" in done.stdout and "1 set aside" in done.stdout
    assert "lines:2: set aside" in done.stderr and reason in done.stderr
    with closing(sqlite3.connect(store.path)) as db:
        assert [reason in row[0] for row in db.execute("SELECT reason FROM rejects")] == [True]


def test_a_whole_line_that_follows_a_cut_one_is_loaded(store, tmp_path):
    first, second, _ = three()
    assert pick(load(store, tmp_path, first[:99] + second), "loaded", "rejected") == [1, 1]


def test_a_file_that_fails_is_named_and_the_other_files_load(store, tmp_path):
    lines = three()
    (tmp_path / "good").write_text(lines[0] + "\n")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(f"{lines[1]}\n".encode())[:-4])
    done = store.run("load", *(tmp_path / name for name in ("missing", "cut.gz", "good")), status=1)
    assert "missing: No such file" in done.stderr and "cut short" in done.stderr
    assert store.ask("stats")["results_done"] == 2


def test_a_file_of_another_sort_is_named_as_such(store, tmp_path):
    assert "UTF-16" in load(store, tmp_path, three()[0].encode("utf-16"), status=1)["message"]
    assert "import" in load(store, tmp_path, "JobID|State\n", status=1)["message"]
    assert "no gridlog line" in load(store, tmp_path, '{\n "jobs": []\n}\n', status=1)["message"]


def test_the_shipped_rulebase_is_the_built_in_one(store, tmp_path):
    (tmp_path / "lines").write_text("\n".join(three()))
    assert store.ask("load", tmp_path / "lines",
                     rulebase=TOP / "rulebases/gridlog.rb")["loaded"] == 3
    assert "none.rb" in store.refusal("load", tmp_path / "lines", rulebase=tmp_path / "none.rb")


def test_a_long_load_shows_progress(store):
    with subprocess.Popen([BUILD / "gridlog", "load", "--db", store.path, "-"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as loading:
        node = Stream()
        loading.stdin.write("".join(node.tasks(T + i) + "\n" for i in range(1000)))
        time.sleep(1.1)
        told = loading.communicate("".join(node.tasks(T - i) + "\n" for i in range(2000)))[1]
    assert "standard input: 1024 lines" in told


def spoil_pages(path):
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[:4096] + b"\xaa" * (size - 4096))


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.execute(sql)


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.write_text("not a database\n" * 99), "corrupt"),
    (spoil_pages, "corrupt"),
    (lambda path: execute(path, "PRAGMA user_version = 99"), "newer version"),
    (lambda path: execute(path, "PRAGMA application_id = 1"), "not a gridlog store"),
])
def test_a_store_that_cannot_be_used_is_named_as_such_and_left_untouched(
        store, tmp_path, spoil, cause):
    store.load(*three())
    execute(store.path, "PRAGMA wal_checkpoint(TRUNCATE)")
    spoil(store.path)
    before = store.path.read_bytes()
    assert cause in store.refusal("stats")
    assert cause in load(store, tmp_path, three()[0], status=1)["message"]
    assert store.path.read_bytes() == before


@pytest.mark.parametrize("batch", [0, 1, 2])
def test_a_batch_at_which_the_store_fails_ends_the_load_and_another_load_mends_it(
        store, tmp_path, batch):
    node, kept, count = Stream(), batch * BATCH_LINES, 2 * BATCH_LINES + 10
    lines = "".join(node.tasks(T + i) + "\n" for i in range(count))
    store.load(Stream("other").tasks(T - 1))
    execute(store.path, f"CREATE TRIGGER fault BEFORE INSERT ON tasks_data"
                        f" WHEN new.at = {1000 * (T + kept + 5)} BEGIN SELECT json('{{'); END")
    assert "JSON" in load(store, tmp_path, lines, status=1)["message"]
    execute(store.path, "DROP TRIGGER fault")
    assert pick(load(store, tmp_path, lines), "repeated", "loaded") == [kept, count - kept]


def test_a_missing_store_is_not_made_by_a_read(store):
    assert "missing" in store.refusal("stats")
    assert list(store.path.parent.iterdir()) == []


def test_a_writer_blocks_no_reader_and_a_locked_store_is_named(store, tmp_path):
    store.load(*three())
    with closing(sqlite3.connect(store.path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        assert store.ask("stats")["results_done"] == 3
        assert "locked" in load(store, tmp_path, three()[0], status=1)["message"]


def test_the_store_comes_from_the_flag_else_the_environment_else_the_config(
        store, tmp_path, monkeypatch):
    (tmp_path / "conf").write_text("[store]\ndb = /configured/db\n")
    monkeypatch.setenv("GRIDLOG_CONFIG", str(tmp_path / "conf"))
    assert "/configured/db" in run("gridlog", "stats", status=1).stderr
    monkeypatch.setenv("GRIDLOG_DB", "/environment/db")
    assert "/environment/db" in run("gridlog", "stats", status=1).stderr
    assert str(store.path) in run("gridlog", "--db", store.path, "stats", status=1).stderr
