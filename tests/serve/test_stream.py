import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import time

import pytest

from support import BUILD, TOP, run, wait_for
from support.lines import Store, Stream
from support.pipeline import Processes, read_line, require_namespaces, text_of
from support.server import Server, free_port

SSHD = "/usr/sbin/sshd"


def sample(host, ago=0, **values):
    return Stream(host).node(time.time() - ago, epoch=3600, **values)


@pytest.fixture(scope="module")
def live(tmp_path_factory, module_environment):
    folder = tmp_path_factory.mktemp("live")
    store, now = Store(folder / "db"), time.time()
    store.load(Stream("ctl").attempt(now, 7, now - 9, "RUNNING", user="ann", account="physics",
                                     name="secret-7", started=now - 9, node_list="a"),
               Stream("a").job(now, 7, now - 9, command="secret-7"),
               sample("a", cpus=30, sockets=2, cpu_busy_pct=100, threads=5, mem_used_bytes=2**30),
               sample('b"\n', cpus=10, cpu_busy_pct=20, threads=6, mem_used_bytes=2**30),
               sample("gone", ago=4 * 3600, cpus=8, cpu_busy_pct=50, threads=100))
    with Server(folder, store.path).start("--stream-port=0") as server:
        yield server


@contextlib.contextmanager
def listen(server, buffer=None):
    with socket.socket() as client:
        client.settimeout(60)
        if buffer:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        client.connect(("127.0.0.1", server.stream_port))
        with client.makefile() as lines:
            yield client, map(json.loads, lines)


def test_a_frame_stands_alone_and_names_nobody(live):
    with listen(live) as (_, frames):
        frame = next(frames)
    hosts = {host["host_id"]: host for host in frame["hosts"]}
    assert abs(frame["ts"] / 1000 - time.time()) < 30
    assert [frame[key] for key in ("version", "total_hosts", "online_hosts", "results_in_progress",
                                   "threads", "cpu_busy_pct", "mem_used_bytes")] == [
        1, 3, 2, 1, 11, 80, 2**31]
    assert (hosts["a"]["sockets"], hosts["a"]["gflops"], hosts['b"\n']["threads"]) == (2, None, 6)
    assert [hosts["gone"][key] for key in ("online", "cpus", "cpu_busy_pct")] == [False, 8, None]
    assert not re.search("ann|physics|secret", json.dumps(frame))
    manual = (TOP / "man/gridlog-stream.5").read_text()
    assert {*frame, *hosts["a"]} == {key for line in re.findall(r"^\.It Va (.*)", manual, re.M)
                                     for key in line.split(" , ")}


def test_clients_get_the_same_frames_whatever_they_send_or_close(live):
    with listen(live) as (_, plain), listen(live) as (half, halves), listen(live) as (loud, louds):
        half.shutdown(socket.SHUT_WR)
        loud.sendall(b"noise\n" * 100000)
        seen = [next(plain) for _ in range(3)]
        assert seen[2]["elapsed_seconds"] - seen[1]["elapsed_seconds"] >= 0.999
        for frames in halves, louds:
            assert next(frame for frame in frames if frame["ts"] >= seen[2]["ts"]) == seen[2]


def test_a_lone_client_gets_the_newest_frame_at_once_but_never_an_old_one(live):
    def first(after=0.1):
        """By then the server has seen the last client go."""
        time.sleep(after)
        with listen(live) as (client, frames):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return next(frames)["ts"]

    wait_for(lambda: first() == first(), "the same frame for two clients in a row")
    assert first() < first(after=1.2)


def test_the_stream_is_on_ipv4_loopback_alone_and_can_be_off(live, server):
    def listeners(pid):
        own = {os.readlink(entry.path) for entry in os.scandir(f"/proc/{pid}/fd")}
        return {row[1] for table in ("tcp", "tcp6") for line in open(f"/proc/net/{table}")
                if (row := line.split())[3] == "0A" and f"socket:[{row[9]}]" in own}

    assert listeners(server.process.pid) == {f"0100007F:{server.port:04X}"}
    assert wait_for(lambda: suppressing(listeners, live.process.pid)) == {
        f"0100007F:{port:04X}" for port in (live.port, live.stream_port)}


def suppressing(function, *arguments):
    with contextlib.suppress(FileNotFoundError):
        return function(*arguments)


def test_a_stalled_client_loses_whole_frames_and_a_new_sample_reaches_the_others(store, tmp_path):
    store.load(*(sample(f"n{number}", cpu_model="x" * 48) for number in range(1000)))
    with Server(tmp_path, store.path).start("--stream-port=0") as server, \
            listen(server, buffer=4096) as (_, stalled), listen(server) as (_, frames):
        seen = [next(frames)["ts"]]
        store.load(sample("new"))
        while len((frame := next(frames))["hosts"]) == 1000 or len(seen) < 3:
            seen.append(frame["ts"])
        first, second = next(stalled), next(stalled)
        assert first["ts"] <= seen[0] < seen[2] < second["ts"] and len(second["hosts"]) == 1001


def test_a_store_that_cannot_be_read_gives_gaps_and_no_zeros(store, tmp_path):
    store.load(sample("a"))
    with Server(tmp_path, store.path).start("--stream-port=0") as server:
        store.path.rename(tmp_path / "away")
        with listen(server) as (_, frames):
            frame = next(frames)
    assert (frame["stale"], frame["total_hosts"], frame["hosts"]) == (True, None, [])


def test_watch_prints_a_line_per_frame_or_its_json(live):
    table = run("gridlog", "watch", "--port", live.stream_port, "--count=2").stdout
    head, *rows = table.splitlines()
    assert head.split() == ["TIME", "ELAPSED", "RUNNING", "PENDING", "THREADS", "CPU", "RSS"]
    assert [row.split()[3:] for row in rows] == [["1", "0", "11", "80.0%", "2.0", "GiB"]] * 2
    raw = run("gridlog", "watch", "--port", live.stream_port, "--count=1", "--raw").stdout
    assert json.loads(raw)["threads"] == 11 and raw.count("\n") > 20


def test_watch_says_when_there_is_no_stream():
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        command = [BUILD / "gridlog", "watch", f"--port={other.getsockname()[1]}"]
        assert "start 'gridlog serve'" in run(*command, status=1).stderr
        other.listen()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch:
            with other.accept()[0] as connection:
                connection.sendall(b"220 ready\r\n")
                assert "not gridlog's live stream" in watch.stderr.read()


def test_watch_follows_one_s_own_job_to_its_end(store, tmp_path):
    poller, now = Stream("ctl"), time.time()
    job = {"user": "ann", "started": now - 9}
    store.load(poller.attempt(now - 5, 7, now - 9, "RUNNING", **job))
    with Server(tmp_path, store.path).start() as server:
        assert "has no job '7'" in server.client("watch", "--job=7", token=server.token("bob"),
                                                 status=1).stderr
        with subprocess.Popen([BUILD / "gridlog", "watch", "--job=7", "--server", server.url],
                              env={**os.environ, "GRIDLOG_TOKEN": server.token("ann")}, bufsize=0,
                              stdout=subprocess.PIPE) as watch:
            assert "STATE" in read_line(watch) and "RUNNING" in read_line(watch)
            store.load(poller.attempt(now, 7, now - 9, "COMPLETED", ended=now - 1, **job))
            assert watch.stdout.read().split()[-4:-2] == [b"COMPLETED", b"8s"]
        assert watch.returncode == 0


class Tunnels:
    """Two private sshd processes, and a config for ssh that knows nothing else."""

    def __init__(self, folder, live):
        self.folder, self.live = folder, live
        self.daemons, self.clients = Processes(folder / "daemons"), Processes(folder / "clients")
        self.ports = {"centre": free_port(), "gate": free_port()}
        for key in "host", "user":
            subprocess.check_call(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key])
        (folder / "known").write_text(f"* {(folder / 'host.pub').read_text()}")
        (folder / "config").write_text("".join(
            f"Host {name}\nHostName 127.0.0.1\nPort {port}\n" for name, port in self.ports.items())
            + f"Host *\nIdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
              f"UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile /dev/null\nBatchMode yes\n"
              "StrictHostKeyChecking yes\nKexAlgorithms curve25519-sha256\n")

    def start(self, name):
        # As root, sshd wants /run/sshd, which is made in a mount namespace of its own.
        private = ["unshare", "-m", "sh", "-c",
                   'mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec "$@"', "sh"]
        self.daemons.start(
            *(private if os.geteuid() == 0 else []), SSHD, "-D", "-f", os.devnull, "-E",
            self.folder / f"{name}.log", "-h", self.folder / "host", "-oPidFile=none",
            f"-oListenAddress=127.0.0.1:{self.ports[name]}", "-oStrictModes=no",
            f"-oAuthorizedKeysFile={self.folder}/user.pub")
        wait_for(lambda: "listening" in self.log(name), "sshd")

    def log(self, name):
        return text_of(self.folder / f"{name}.log")

    def watch(self, *flags):
        return self.clients.start(
            BUILD / "gridlog", "watch", "--ssh=centre", "--ssh-config", self.folder / "config",
            "--local-port", free_port(), "--remote-port", self.live.stream_port, *flags)

    def failure(self, *flags):
        watch = self.watch(*flags)
        assert watch.wait(60) == 1 and self.clients.running() == []
        return watch.stderr.read().decode()


@pytest.fixture
def tunnels(short_dir, live):
    if not os.path.exists(SSHD) or not shutil.which("ssh"):
        pytest.skip("OpenSSH is not installed")
    if os.geteuid() == 0:
        require_namespaces()
    made = Tunnels(short_dir, live)
    try:
        made.start("centre")
        yield made
    finally:
        made.clients.end()
        made.daemons.end()


@pytest.mark.parametrize("flags, end", [
    ((), lambda pid: os.killpg(pid, signal.SIGINT)),
    (("--jump=gate",), lambda pid: os.kill(pid, signal.SIGINT))], ids=["direct", "jump"])
def test_a_tunnel_carries_the_stream_and_leaves_no_ssh(tunnels, flags, end):
    if flags:
        tunnels.start("gate")
    watch = tunnels.watch(*flags)
    assert "TIME" in read_line(watch) and "80.0%" in read_line(watch)
    assert len(tunnels.clients.running("ssh")) == 1 + len(flags)
    assert ("Accepted publickey" in tunnels.log("gate")) == bool(flags)
    end(watch.pid)
    assert watch.wait(60) == 0 and tunnels.clients.running() == []


def test_a_killed_watch_leaves_no_ssh(tunnels):
    watch = tunnels.watch()
    read_line(watch)
    watch.kill()
    wait_for(lambda: tunnels.clients.running() == [], "the end of ssh")


def test_a_tunnel_that_cannot_work_says_why(tunnels, live):
    assert "another --local-port" in tunnels.failure("--local-port", live.stream_port)
    assert "is not a host" in tunnels.failure("--jump=-v")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "no frame came" in tunnels.failure("--remote-port", unused.getsockname()[1])
    (tunnels.folder / "known").write_text("")
    assert "Host key verification failed" in tunnels.failure()
