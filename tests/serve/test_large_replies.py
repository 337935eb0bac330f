"""Replies too long to hold: an array's pages, streamed lists, and requests that fail alone."""

import csv
import gzip
import http.client
import http.server
import io
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support import BUILD, run, wait_for
from support.arrays import array_lines
from support.lines import Store, iso
from support.server import NOW, Server

TASKS = 300
IDS = [f"1000_{task}" for task in range(TASKS)]
AS_OF = f"--now={iso(NOW)}"


@pytest.fixture(scope="module")
def filled(tmp_path_factory, module_environment):
    store = Store(tmp_path_factory.mktemp("store") / "gridlog.db")
    store.load(*array_lines(TASKS, user="ann"))
    return store


def ids(rows):
    return [row["id"] for row in rows]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), strict=True))


def children(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children")
            for child in file.read_text().split()]


def test_an_array_is_a_summary_of_all_its_tasks_and_pages_of_them(server):
    page = server.ask("job/1000", "ann")
    assert (page["array"]["tasks"], page["attempt_count"]) == (TASKS, TASKS)
    assert page["array"]["core_seconds"] == TASKS * 8 * 60
    spread = page["array"]["spreads"]["cpu_pct"]
    assert (spread["tasks"], spread["least"], spread["greatest"]) == (TASKS, 12.5, 100)
    assert spread["by_task"][0] == pytest.approx(100 * 3.5 / 8, abs=0.1)
    seen = ids(page["attempts"])
    assert len(seen) == 100
    while page["has_more"]:
        page = server.ask("job/1000", "ann", offset=page["next_offset"], limit=130)
        assert page["array"] is None
        seen += ids(page["attempts"])
    assert seen == IDS and page["next_offset"] is None
    assert server.ask("job/1000", "ann", offset=2**62, limit=2**62)["attempts"] == []


@pytest.mark.parametrize("arguments, key", [
    (["jobs", "--limit=0", "--sort=id", "--reverse"], "jobs"),
    (["job", "1000", "--limit=0"], "attempts")])
def test_a_streamed_list_is_whole_and_the_same_by_every_way(server, arguments, key):
    for form in "--json", "--csv":
        direct = run("gridlog", *arguments, form, AS_OF, "-c", server.config).stdout
        assert server.client(*arguments, form, AS_OF, token=server.token("olga")).stdout == direct
        assert ids(json.loads(direct)[key] if form == "--json" else rows_of(direct)) == IDS


@pytest.mark.parametrize("limit", [127, 128, 129, 256])
def test_a_list_may_end_where_its_rows_are_flushed(server, limit):
    target = f"/api/v1/jobs?limit={limit}&now={iso(NOW)}"
    plain = server.fetch(target, "ann").body
    assert gzip.decompress(
        server.fetch(target, "ann", headers={"Accept-Encoding": "gzip"}).body) == plain
    reply = json.loads(plain)
    assert (len(reply["jobs"]), reply["has_more"], reply["success"]) == (limit, True, True)


def test_the_csv_of_an_array_has_every_task_without_being_asked(filled):
    assert ids(rows_of(filled.run("job", 1000, "--csv").stdout)) == IDS
    assert "from --offset 7" in filled.run("job", 1000, offset=5, limit=2).stdout


@pytest.mark.unsanitized
@pytest.mark.skipif(b"__asan_init" in (BUILD / "gridlog").read_bytes(),
                    reason="AddressSanitizer cannot run under a memory limit")
def test_a_request_that_needs_too_much_memory_fails_alone(filled, tmp_path):
    with Server(tmp_path, filled.path, request_memory="24M").start() as server:
        for route in "hosts", "jobs", "doctor":
            reply = server.ask(route, "olga", 400, hosts="n[1-999999]")
            assert reply["code"] == "too_large" and "request_memory" in reply["message"]
        assert ids(server.ask("job/1000", "ann", limit=0)["attempts"]) == IDS


def ask_slowly(server):
    """Returns a response that is not being read, and its worker."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.sock = socket.socket()
    # Small buffers at both ends keep the worker waiting.
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    connection.sock.connect(("127.0.0.1", server.port))
    [fork_server] = children(server.process.pid)
    wait_for(lambda: not children(fork_server), "earlier workers to end")
    connection.request("GET", "/api/v1/job/1000?limit=0", headers={
        "Authorization": f"Bearer {server.token('ann')}", "Connection": "close"})
    return connection.getresponse(), *children(fork_server)


def wait_for_closing(store, pid):
    wait_for(lambda: str(store.path) not in {os.path.realpath(fd)
                                             for fd in Path(f"/proc/{pid}/fd").iterdir()},
             "the store to be closed")


def test_the_store_is_not_held_for_a_pager(filled):
    with subprocess.Popen([BUILD / "gridlog", "job", "1000", "--limit=0", "--json", "--db",
                           filled.path], stdout=subprocess.PIPE) as process:
        output = process.stdout.read(1)
        wait_for_closing(filled, process.pid)
        assert ids(json.loads(output + process.stdout.read())["attempts"]) == IDS
    assert process.returncode == 0


def test_a_list_that_cannot_be_written_is_a_failure(filled):
    with open("/dev/full", "w") as full:
        assert "cannot write" in filled.run("jobs", "--limit=0", "--csv", status=1, options={
            "capture_output": False, "stdout": full, "stderr": subprocess.PIPE}).stderr


def test_a_reply_whose_worker_is_killed_breaks_off_and_the_server_goes_on(server):
    response, worker = ask_slowly(server)
    os.kill(worker, signal.SIGKILL)
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    response.close()
    assert server.ask("jobs", "ann", limit=1)["success"]


def assert_spoilt(output, form):
    assert "1000_0" in output and output.endswith("this list is incomplete\n")
    with pytest.raises((ValueError, csv.Error)):
        (json.loads if form == "--json" else rows_of)(output)


@pytest.mark.parametrize("form", ["--json", "--csv"])
def test_the_client_takes_no_part_of_a_reply_for_the_whole(server, form):
    lines = server.fetch("/api/v1/jobs?limit=0&sort=id&reverse", "ann").body.splitlines(True)

    class CuttingProxy(http.server.BaseHTTPRequestHandler):
        """Speaks HTTP/1.0, in which a body that breaks off looks whole."""

        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b"".join(lines[:-1]))

    with http.server.HTTPServer(("127.0.0.1", 0), CuttingProxy) as proxy:
        thread = threading.Thread(target=proxy.handle_request)
        thread.start()
        done = server.client("jobs", "--limit=0", form, token="any", status=1,
                             url=f"http://127.0.0.1:{proxy.server_port}")
        thread.join()
    assert "broke off" in done.stderr
    assert_spoilt(done.stdout, form)


def test_a_store_that_fails_midway_spoils_the_list(server_store, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.devnull)  # so that it waits for its reader
    server_store.load(*array_lines(TASKS))
    with subprocess.Popen([BUILD / "gridlog", "job", "1000", "--limit=0", "--json", "--db",
                           server_store.path], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        output = process.stdout.read(1)
        server_store.sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
                         " WHERE datname = current_database() AND pid <> pg_backend_pid()"
                         " AND state = 'idle in transaction'")
        output += process.stdout.read()
        assert process.wait() == 1 and "store" in process.stderr.read()
    assert_spoilt(output, "--json")
