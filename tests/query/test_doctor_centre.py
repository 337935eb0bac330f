"""gridlog doctor, on the centre's own files."""

import contextlib
import gzip
import json
import os
import sqlite3
import subprocess
import time

import pytest

from support import BUILD, run
from support.lines import HOUR, Stream, T, iso, pick


@pytest.fixture
def store(file_store):
    return file_store


@pytest.fixture
def config(tmp_path, store):
    path = tmp_path / "gridlog.conf"
    path.write_text(f"[store]\ndb = {store.path}\narchive = {tmp_path}/archive.log\n"
                    f"[tls]\ndir = {tmp_path}/tls[1]\n")
    store.load(Stream("n0").node(T - HOUR))
    store.ask("hosts", retire="n0", now=T - HOUR)
    next(tmp_path.glob("retirement-*")).unlink()
    return path


def findings(store, config, status, **flags):
    reply = store.ask("doctor", config=config, status=status, **flags)
    return [pick(problem, "check", "text") for problem in reply["problems"]]


def test_a_certificate_is_a_warning_a_month_before_it_expires_and_critical_a_week_before(
        store, config, tmp_path):
    run("gridlog-certs", "--dir", tmp_path / "tls[1]", "--days", 100)
    run("gridlog-certs", "--dir", tmp_path / "tls[1]", "--days", 50, "--nodes", "n[1-2]")
    listed = store.ask("doctor", config=config, now="now+12h")["certificates"]
    assert [(each["path"].split("]/")[1], each["days_left"]) for each in listed[1:]] == [
        ("centre.pem", 99), ("node.pem", 99), ("nodes/n1/node.pem", 49), ("nodes/n2/node.pem", 49)]
    [[check, text]] = findings(store, config, 1, now="now+21d")
    assert check == "certificate" and "nodes/n1/node.pem expires" in text and "first of 2" in text
    assert "expires at" in findings(store, config, 2, now="now+44d")[0][1]
    assert "expired at" in findings(store, config, 2, now="now+51d")[0][1]
    subprocess.run(["openssl", "req", "-x509", "-key", "ca.key", "-subj", "/CN=x",
                    "-out", "own.pem"], cwd=tmp_path / "tls[1]", check=True)
    assert "own.pem is not valid until" in findings(store, config, 2, now="now-1d")[0][1]


def test_a_key_among_the_certificates_is_passed_over_and_a_damaged_file_is_named(
        store, config, tmp_path):
    folder = tmp_path / "tls[1]"
    run("gridlog-certs", "--dir", folder)
    (folder / "key.pem").write_text((folder / "node.key").read_text())
    assert findings(store, config, 0) == []
    (folder / "node.pem").write_text((folder / "node.pem").read_text()[:200])
    assert "node.pem is no certificate" in findings(store, config, 1)[0][1]


def test_lines_that_wait_in_the_archive_point_to_the_loader(store, config, tmp_path):
    stream, archive = Stream("n1"), tmp_path / "archive.log"
    lines = [f"{iso(at)} 10.0.0.1\t<134>1 {stream.node(at, epoch=3600)}\n" for at in (T, T + 60)]
    archive.write_text(lines[0])
    run("gridlog-load", "-c", config, input="")
    archive.write_text("".join(lines))
    assert store.ask("doctor", config=config, now=T + 70)["loader"] == {
        "behind_bytes": len(lines[1]), "behind_seconds": 10}
    assert findings(store, config, 1, now=T + 121)[0][0] == "loader"
    assert findings(store, config, 2, now=T + 1000)[0][0] == "loader"
    run("gridlog-load", "-c", config, input="")
    assert findings(store, config, 0, now=T + 1000) == []


def test_an_archive_that_cannot_be_read_is_named(store, config, tmp_path):
    archive = tmp_path / "archive.log"
    archive.write_text(f"{iso(T)} 10.0.0.1\t<134>1 {Stream('n1').node(T, epoch=3600)}\n")
    run("gridlog-load", "-c", config, input="")
    archive.chmod(0)
    without_privilege = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    done = subprocess.run([*without_privilege, BUILD / "gridlog", "doctor", "--json", "-c", config,
                           "--now", iso(T)], capture_output=True, text=True)
    [problem] = json.loads(done.stdout)["problems"]
    assert pick(problem, "severity", "check") == ["warning", "loader"]
    assert f"{archive}: Permission denied" in problem["text"] and "chmod 640" in problem["remedy"]


@pytest.mark.parametrize("kib, status", [(500, "ok"), (950, "warning"), (1024, "critical")])
def test_an_archives_disk_that_fills_is_a_warning_and_then_critical(config, tmp_path, kib, status):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    disk = tmp_path / "disk"
    disk.mkdir()
    config.write_text(config.read_text().replace("/archive.log", "/disk/archive.log"))
    done = subprocess.run(
        [*unshare, "sh", "-ec", 'mount -t tmpfs -o size=1m none "$1"; head -c "$2"k /dev/zero '
         '>"$1/archive.log"; exec "$0" doctor --json -c "$3"', BUILD / "gridlog", disk, str(kib),
         config], capture_output=True, text=True)
    reply = json.loads(done.stdout)
    assert reply["status"] == status, done.stderr
    assert pick(reply["space"][1], "what", "file_bytes", "disk_bytes") == [
        "archive", kib << 10, 1 << 20]


def test_lines_from_the_future_show_a_clock_that_is_ahead_without_an_archive(store):
    store.load(Stream("n1").node(time.time() + 7200))
    [problem] = store.ask("doctor", status=1)["problems"]
    assert problem["check"] == "skew" and "ahead" in problem["text"]


def test_a_store_that_was_pruned_into_the_future_is_critical(store, config):
    def prune_up_to(time):
        with contextlib.closing(sqlite3.connect(store.path)) as db, db:
            db.execute("INSERT OR REPLACE INTO horizons (tier, at) VALUES (0, ?)", [time * 1000])

    prune_up_to(T + HOUR)
    assert findings(store, config, 0, now=T) == []
    prune_up_to(int(time.time()) + HOUR)
    [problem] = store.ask("doctor", config=config, status=2)["problems"]
    assert problem["check"] == "retention" and problem["remedy"].endswith("gridlog db repair")


def test_kept_lines_that_a_rebuild_left_out_are_named_with_the_command_that_loads_them(
        store, config, tmp_path):
    line = Stream("n1").node(T)
    dump = tmp_path / "dump"
    dump.write_text("JobID|JobIDRaw|User|State|Submit|Start|End|AllocCPUS\n"
                    f"1|1|u1|COMPLETED|{T - 90}|{T - 60}|{T - 30}|1\n")
    store.load(line)
    store.ask("import", dump, config=config, cluster="alpha")
    store.ask("hosts", config=config, retire="n1", now=T + 1)
    kept = sorted(tmp_path.glob("*.log.gz"))
    (tmp_path / f"retirement-20260101T000000Z-{255:016x}.log.gz").write_bytes(gzip.compress(b""))
    assert len(kept) == 2 and findings(store, config, 0, now=T) == []

    for path in tmp_path.glob(f"{store.path.name}*"):
        path.unlink()
    store.load(line)
    store.ask("doctor", now=T)  # by the default config, they are another store's
    problems = store.ask("doctor", config=config, now=T, status=1)["problems"]
    assert [pick(each, "check", "remedy") for each in problems] == [
        ["unloaded", f"gridlog load {path}"] for path in kept]
    for problem in problems:
        run(*problem["remedy"].split(), "-c", config)
    assert findings(store, config, 0, now=T) == []


def test_a_line_that_was_set_aside_under_a_clock_that_was_ahead_does_not_warn_for_years(
        store, config):
    run("gridlog", "load", "--db", store.path, "-", input=Stream().node(T) + "\nnoise\n")
    with contextlib.closing(sqlite3.connect(store.path)) as db, db:
        db.execute("UPDATE rejects SET at = at + 10 * 365 * 86400000")
    assert findings(store, config, 0, now=T) == []
    assert findings(store, config, 1, now=T, start=0)[0][0] == "rejected"
