"""gridlog-local and scripts/quickstart: the whole pipeline, on this machine's own /proc."""

import json
import os
import re
import shutil
import signal
import socket
import time
import urllib.request

import pytest

from support import BUILD, TOP, parse_line, run, wait_for
from support.pipeline import AS_NOBODY, NOBODY, ask, read_line, text_of
from support.server import free_port

UNPRIVILEGED = AS_NOBODY if os.geteuid() == 0 else {}
PROGRAMS = ("gridlog", "gridlogd", "gridlog-task", "gridlog-ship", "gridlog-load", "gridlog-local",
            "gridlog-cap", "gridlog-certs")
HOST = socket.gethostname().split(".")[0]
MIB = 1 << 20
needs_server = pytest.mark.skipif("WITH_SERVE 1" not in (BUILD / "config.h").read_text(),
                                  reason="gridlog is built without libmicrohttpd")


class User:
    """Never root. Has a copy of the build, which may itself be in a folder closed to others."""

    def __init__(self, processes, folder):
        self.processes, self.build, self.home = processes, folder / "build", folder / "home"
        shutil.copytree(BUILD / "conf/rsyslog", self.build / "conf/rsyslog")
        for name in PROGRAMS:
            shutil.copy(BUILD / name, self.build)
        shutil.copy(TOP / "scripts/quickstart", self.build)
        (self.build / "Makefile").touch()
        (self.build / "web").mkdir()
        (self.build / "web/index.html").write_text("the dashboard")
        for path in (self.build, *self.build.rglob("*")):
            path.chmod(0o755)
        self.home.mkdir()
        if UNPRIVILEGED:
            os.chown(self.home, NOBODY, NOBODY)
        self.dir = self.home / "trial"
        self.db = self.dir / "gridlog.db"

    def start(self, program, *arguments):
        env = {"GRIDLOG_CONFIG": self.dir / "gridlog.conf", "GRIDLOG_BUILD": self.build}
        return self.processes.start(self.build / program, *arguments, env=env, cwd=self.home,
                                    **UNPRIVILEGED)

    def run(self, program, *arguments, status=0):
        process = self.start(program, *arguments)
        output = b"".join(process.communicate(timeout=90)).decode()
        assert process.returncode == status, output
        return output

    def start_pipeline(self, epoch="1s"):
        pipeline = self.start("gridlog-local", "--dir", self.dir, "--epoch", epoch)
        assert "ready" in read_line(pipeline)
        return pipeline


@pytest.fixture
def user(processes, short_dir):
    return User(processes, short_dir)


def read_until_running(quickstart):
    output = ""
    while "Ctrl-C" not in output:
        output += read_line(quickstart)
    return output


def follow_link(output):
    """Logs in as a browser does. Returns a function that asks the API."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                          urllib.request.HTTPCookieProcessor())
    link = re.search(r"http://127\.0\.0\.1:\d+/login\S+", output)[0]
    with browser.open(link, timeout=60) as page:
        assert page.read() == b"the dashboard"
    return lambda route: json.load(browser.open(f"{page.url}api/v1/{route}", timeout=60))


def columns(reply, *names):
    return [reply[name] for name in names]


def test_tasks_of_known_duration_bytes_and_status_are_found_in_stats_nodes_and_usage(user):
    (user.home / "input").write_bytes(bytes(8 * MIB))
    (user.home / "input").chmod(0o644)
    user.start_pipeline()

    def task(account, name, command, *flags, status=0):
        """Returns the milliseconds that it took as seen from outside."""
        started = time.monotonic()
        user.run("gridlog-task", "run", "--batch", account, "--account", account, "--name", name,
                 *flags, "--", *command.split(), status=status)
        return (time.monotonic() - started) * 1000

    nap = task("physics", "nap", "sleep 1.5", "--cpus", "100")
    others = [task("physics", "copy", "dd if=input of=output bs=1M count=3 status=none"),
              task("biology", "check", "grep -q absent input", status=1),
              task("biology", "check", "true")]

    def counted():
        reply = ask(user.db, "stats")
        return [each["tasks_completed"] for each in reply["node_summaries"]] == [4] and reply

    stats = wait_for(counted)
    assert columns(stats, "total_hosts", "online_hosts", "idle_hosts") == [1, 1, 1]
    assert columns(stats, "results_done", "results_in_progress", "total_workunits",
                   "total_batches", "active_batches") == [4, 0, 3, 2, 0]
    assert columns(stats, "outcomes_success", "outcomes_client_error", "outcomes_no_reply",
                   "outcomes_withdrawn") == [3, 1, 0, 0]
    assert columns(stats["node_summaries"][0], "host_id", "machine", "tasks_failed") == [
        HOST, socket.gethostname(), 1]

    nodes = ask(user.db, "nodes", "--start", "now-5m", "--end", "now", "--bucket", "1")
    assert [each["host_id"] for each in nodes["nodes"]] == [HOST]
    assert sum(nodes["tasks_since_last"]) == 4
    assert (max(nodes["tasks_completed"]), max(nodes["tasks_failed"])) == (4, 1)
    assert 1500 <= max(nodes["max_task_duration_ms"]) <= max(nap, *others)
    total_ms = sum(mean * count for mean, count in
                   zip(nodes["avg_task_duration_ms"], nodes["tasks_since_last"]))
    assert 1498 <= total_ms <= nap + sum(others)
    # Loading each program reads a few kB.
    assert 11 * MIB <= sum(nodes["input_bytes_fetched"]) < 11 * MIB + 100_000
    assert sum(nodes["output_bytes_uploaded"]) == 3 * MIB

    usage = ask(user.db, "usage")
    assert usage["keys"] == ["biology", "physics"]
    assert columns(usage, "batches", "workunits", "results", "results_done", "outcomes_success",
                   "outcomes_failed") == [[1, 1], [1, 2], [2, 2], [2, 2], [1, 2], [1, 0]]
    cpus = min(100, os.cpu_count())
    assert int(1.49 * cpus) <= usage["core_seconds"][1] <= (cpus * nap + others[0]) / 1000 + 1

    ends = [parse_line(each) for each in text_of(user.dir / "log/node.log").splitlines()
            if re.search(" kind=task .* state=(success|failed) ", each)]
    assert [each["exit_code"] for each in ends] == ["0", "0", "1", "0"]
    assert {int(each["uid"]) for each in ends} == {user.home.stat().st_uid}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_stop_delivers_the_last_task_and_leaves_no_process(processes, user, how):
    pipeline = user.start_pipeline(epoch="1h")
    assert len(processes.running("rsyslogd")) == 2
    user.run("gridlog-task", "run", "--", "true")
    os.killpg(pipeline.pid, how)
    assert pipeline.wait(60) == 0
    assert processes.running() == []
    stats = ask(user.db, "stats")
    assert (stats["outcomes_success"], stats["node_summaries"][0]["tasks_completed"]) == (1, 1)


def test_a_killed_pipeline_leaves_no_process_and_starts_again(processes, user):
    pipeline = user.start_pipeline()
    user.run("gridlog-task", "run", "--", "true")
    wait_for(lambda: processes.running("gridlog-load"))
    pipeline.kill()
    wait_for(lambda: processes.running() == [])
    user.start_pipeline()


def test_a_part_that_ends_is_named_and_ends_the_rest(processes, user):
    pipeline = user.start_pipeline()
    os.kill(processes.running("gridlogd")[0], signal.SIGKILL)
    assert pipeline.wait(60) == 1
    assert b"gridlogd has ended" in pipeline.stderr.read()
    assert processes.running() == []


def test_a_folder_of_any_name_serves_beside_another_pipeline(processes, user):
    user.start_pipeline()
    running = set(processes.running("rsyslogd"))
    odd = "it's a \"trial\"; $HOME & more|#é/" + "deep/" * 30
    assert "reached the store" in user.run("gridlog-local", "--dir", odd, "--once")
    assert ask(user.home / odd / "gridlog.db", "stats")["total_hosts"] == 1
    assert set(processes.running("rsyslogd")) == running
    assert "in use" in user.run("gridlog-local", "--dir", user.dir, status=1)


@pytest.mark.parametrize("flag", ["--port", pytest.param("--http-port", marks=needs_server)])
def test_a_port_in_use_is_named(processes, user, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = user.run("gridlog-local", "--dir", user.dir, flag, port, status=1)
    assert re.search(f"cannot listen on (127.0.0.1:{port}|port {port} )", output)
    assert processes.running() == []


@pytest.mark.parametrize("name, message", [("gridlog.conf", "its own"), ("gridlog.db", "corrupt")])
def test_a_file_that_is_not_its_own_is_named_and_left_untouched(user, name, message):
    text = "someone's work\n" * 100
    (user.home / name).write_text(text)
    (user.home / name).chmod(0o666)
    assert message in user.run("gridlog-local", "--dir", ".", status=1)
    assert (user.home / name).read_text() == text


@pytest.mark.parametrize("arguments, message", [
    ([], "--dir"),
    (["--dir", "made", "surplus"], "surplus"),
    (["--dir", "made", "--port", "65536"], "--port"),
    (["--dir", "made", "--stream-port", "x"], "--stream-port"),
    (["--dir", "made", "--simulate", ""], "number of nodes"),
    (["--dir", "made", "--simulate", "9", "--hours", "1d"], "--hours"),
    (["--dir", "made", "--simulate", "9", "--slurm"], "goes with none"),
    (["--dir", "made", "--hours", "1"], "needs --simulate"),
    (["--dir", "made", "--epoch", "soon"], "--epoch"),
    (["--dir", "made", "--epoch", "2h"], "1s to 1h"),
])
def test_wrong_usage_says_what_to_change_and_makes_nothing(tmp_path, arguments, message):
    assert message in run("gridlog-local", *arguments, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_quickstart_once_shows_this_machine_and_its_tasks_and_leaves_no_process(processes, user):
    started = time.monotonic()
    output = user.run("quickstart", "--once", "--dir", user.dir)
    assert time.monotonic() - started < 15
    assert processes.running() == []
    assert "1 online" in output and "3 completed, 1 failed" in output
    assert re.search(rf"^{re.escape(HOST)} +\S+ +4 +1 ", output, re.M)
    stats = ask(user.db, "stats")
    assert columns(stats, "total_hosts", "outcomes_success", "outcomes_client_error") == [1, 3, 1]


@needs_server
def test_quickstart_prints_a_link_and_keeps_running_until_ctrl_c(processes, user, monkeypatch):
    port = free_port()
    with monkeypatch.context() as patch:
        patch.setenv("GRIDLOG_SERVER", f"http://127.0.0.1:{port}/elsewhere")
        quickstart = user.start("quickstart", "--dir", user.dir, "--http-port", port)
    output = read_until_running(quickstart)
    assert f"http://127.0.0.1:{port}/login" in output
    api = follow_link(output)
    user.run("gridlog-task", "run", "--", "true")
    wait_for(lambda: len(api("jobs")["jobs"]) == 5)
    assert json.loads(user.run("gridlog", "watch", "--count=1", "--json"))["total_hosts"] == 1
    os.killpg(quickstart.pid, signal.SIGINT)
    assert quickstart.wait(60) == 0
    assert processes.running() == []


@needs_server
def test_the_demo_is_named_as_simulated_has_history_and_leaves_no_process(processes, user):
    demo = user.start("quickstart", "--demo", "--nodes", 8, "--hours", 1, "--dir", user.dir)
    output = read_until_running(demo)
    api = follow_link(output)
    assert "nothing in it was measured" in output
    assert columns(api("stats"), "cluster", "total_hosts", "stale") == ["simulated", 8, False]
    assert all(api("series?start=now-50m&end=now-5m&bucket=5m")["samples"])
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait(60) == 0
    assert processes.running() == []


def test_a_simulation_goes_on_live_starts_afresh_and_spares_this_machine_s_store(processes, user):
    def newest():
        return max((each["sampled_at"] for each in ask(db, "stats")["node_summaries"]), default="")

    db = user.dir / "simulated.db"
    for nodes in 5, 3:
        pipeline = user.start("gridlog-local", "--dir", user.dir, "--simulate", nodes, "--hours",
                              0.01, "--epoch", 1)
        assert "simulated" in read_line(pipeline)
        assert ask(db, "stats")["total_hosts"] == nodes
        ready = time.strftime("%FT%TZ", time.gmtime())
        wait_for(lambda: nodes == 3 or newest() > ready, "a live sample")
        pipeline.kill()
        wait_for(lambda: processes.running() == [])
    assert not user.db.exists()
