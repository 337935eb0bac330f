"""
A site in network namespaces, from the shipped configs: the nodes n1 and n2 ship to the centres
c1 and c2, which share a store, and n3 ships to them through the relay r1. Each node runs gridlogd,
and fault-traffic for a denser stream. The address check is on.
"""

import contextlib
import gzip
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

from support import BUILD, run, wait_for
from support.pipeline import (Processes, Rsyslog, certificates, read_line, ship_settings,
                              shipped_config, text_of)
from support.postgres import Postgres

PORT = 20514
ADDRESSES = {"c1": "10.9.0.1", "c2": "10.9.0.2", "r1": "10.9.0.3",
             "n1": "10.9.0.11", "n2": "10.9.0.12", "n3": "10.9.0.13"}
LINES_PER_SECOND = 25

# The shipped times, 30s and 5m, scaled to faults that last seconds.
TIMES = {"timeout": "2s", "rewind": "20s"}

RECORD = re.compile(
    r"v=\d+ kind=\w+ cluster=\S+ host=\S+ stream=(\w{16}) seq=(\d+) (?:\w+=\S+ )+end$", re.M)

# The two queues that rsyslog's manual gives for reliable forwarding. omrelp keeps to one centre:
# every fault here passes, so that costs it no line.
STOCK_QUEUES = {
    "disk-assisted": 'queue.type="LinkedList"',
    "disk": 'queue.type="Disk" queue.checkpointInterval="1"',
}
STOCK_ACTION = """action(type="omrelp" target="{target}" port="{port}" template="{template}"
    tls="on" tls.authMode="name" tls.permittedPeer=["*.centre.gridlog"] tls.caCert="{tls}/ca.pem"
    tls.myCert="{tls}/node.pem" tls.myPrivKey="{tls}/node.key" timeout="2" conn.timeout="2"
    action.resumeRetryCount="-1" action.resumeInterval="1" action.resumeIntervalMax="2"
    {queue} queue.filename="forward" queue.spoolDirectory="{spool}" queue.maxDiskSpace="64m"
    queue.saveOnShutdown="on")"""


def unpacked(path):
    if path.suffix == ".gz":
        return gzip.decompress(path.read_bytes()).decode(errors="replace")
    return text_of(path)


def records_in(*paths):
    """Each whole line by (stream, seq)."""
    return {(found[1], int(found[2])): found[0]
            for path in paths for found in RECORD.finditer(unpacked(path))}


class Sqlite:
    """All that the suite needs of a database."""

    def __init__(self, folder):
        self.folder = folder
        self.location = folder / "gridlog.db"
        folder.mkdir()

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.location, timeout=60)) as store:
            return store.execute(sql).fetchall()

    @contextlib.contextmanager
    def locked(self):
        with contextlib.closing(sqlite3.connect(self.location, timeout=60)) as store:
            store.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def away(self):
        elsewhere = self.folder.rename(self.folder.with_suffix(".away"))
        yield
        elsewhere.rename(self.folder)

    def close(self):
        pass


class Server:
    def __init__(self, folder):
        self.server = Postgres().__enter__()
        self.location = self.server.new_store()

    def query(self, sql):
        return [tuple(map(int, row)) for row in self.server.sql(self.location, sql)]

    @contextlib.contextmanager
    def locked(self):
        with subprocess.Popen([self.server.programs / "psql", "-XqAt", "-d", self.location],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as psql:
            psql.stdin.write(b"BEGIN; LOCK TABLE ledger; SELECT 'locked';\n")
            assert psql.stdout.readline() == b"locked\n"
            yield

    @contextlib.contextmanager
    def away(self):
        self.server.stop()
        yield
        self.server.start()

    def close(self):
        self.server.__exit__()


DATABASES = {"sqlite": Sqlite, "postgres": Server}


class Host(Rsyslog):
    """A network namespace with an rsyslogd, on a clock of its own."""

    def __init__(self, cluster, name, role):
        folder = cluster.folder / name
        config = shipped_config(role, folder).replace('interval="20"', 'interval="1"')
        super().__init__(Processes(folder), folder, config)
        self.cluster, self.name = cluster, name
        self.holder = cluster.hold_namespace(self.processes, "--net", *cluster.enter)
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount"]
        self.clock = folder / "clock"
        self.set_clock(0)
        self.on_own_clock = ["env", *(f"{key}={value}" for key, value in {
            "LD_PRELOAD": cluster.faketime, "FAKETIME_TIMESTAMP_FILE": self.clock,
            "FAKETIME_CACHE_DURATION": 1, "FAKETIME_DONT_FAKE_MONOTONIC": 1, "NO_FAKE_STAT": 1,
            "FAKETIME_DISABLE_SHM": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0,
            "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}.items())]
        cluster.ip(f"link add name {name} type veth peer name eth0 netns {self.holder.pid}",
                   f"link set {name} master switch up")
        subprocess.run([*self.enter, "ip", "-batch", "-"], check=True, text=True,
                       input=f"address add {ADDRESSES[name]}/24 dev eth0\nlink set eth0 up\n")

    def set_clock(self, seconds):
        self.clock.with_suffix(".new").write_text(f"{seconds:+}\n")
        self.clock.with_suffix(".new").rename(self.clock)

    def ship_to(self, names, template, **keys):
        self.spool = self.folder / "spool"
        if self.cluster.stock:
            self.spool.mkdir()
            action = STOCK_ACTION.format(
                target=ADDRESSES[names[0]], port=PORT, template=template, tls=certificates(),
                queue=STOCK_QUEUES[self.cluster.stock], spool=self.spool)
            self.config = re.sub(r'module\(load="immark".*\n', "", self.config)
            self.config = 'module(load="omrelp")\n' + re.sub(
                r'action\(type="omprog"[^)]*\)', action, self.config)
        return ship_settings(self.folder, *(f"{ADDRESSES[name]}:{PORT}" for name in names),
                             **{**TIMES, **keys})

    def is_ready(self):
        assert self.process.poll() is None, text_of(self.folder / "rsyslog.log")
        sockets = text_of(Path(f"/proc/{self.holder.pid}/net/tcp"))
        return re.search(rf":{PORT:04X} 0+:0000 0A", sockets)

    def start(self):
        return self.launch(self.is_ready, self.settings, [*self.enter, *self.on_own_clock])

    def signal(self, program, how):
        """To each such child of this host's rsyslogd. Returns whether there was one."""
        pids = self.processes.running(program)
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how)
        return bool(pids)

    def crash(self, program):
        """Ends rsyslogd and its program at once."""
        self.freeze()
        wait_for(lambda: not self.signal(program, signal.SIGKILL))
        self.stop(signal.SIGKILL)

    def run(self, *command):
        env = {**os.environ, "GRIDLOG_CONFIG": str(self.folder / "gridlog.conf")}
        return subprocess.run([*self.enter, *map(str, command)], capture_output=True, text=True,
                              env=env, timeout=300)


class CentreHost(Host):
    def __init__(self, cluster, name):
        super().__init__(cluster, name, "centre")
        self.archive = cluster.disk / name / "archive.log"
        self.archive.parent.mkdir()
        inside = cluster.folder / "disk" / name / "archive.log"
        self.config = self.config.replace(f"{self.folder}/archive.log", str(inside))
        self.settings = (f"[store]\ndb = {cluster.database.location}\narchive = {inside}\n"
                         f"[senders]\naddresses = {cluster.folder}/hosts\nrelays = r1\n")

    def archives(self):
        return sorted(self.archive.parent.glob("archive.log*"))


class RelayHost(Host):
    def __init__(self, cluster, name):
        super().__init__(cluster, name, "relay")
        self.settings = self.ship_to(["c1", "c2"], "gridlog_onward")


class NodeHost(Host):
    def __init__(self, cluster, name, centres, **keys):
        super().__init__(cluster, name, "node")
        self.config = 'module(load="imuxsock" SysSock.Use="off")\n' + self.config
        self.socket, self.copy = self.folder / "socket", self.folder / "traffic.log"
        self.settings = self.ship_to(centres, "gridlog_wire", **keys) + (
            f"[grid]\ncluster = test\n[collector]\nhost = {name}\nepoch = 1s\n"
            f"output = syslog:{self.socket}\ncontrol = {self.folder}/control\n")

    def is_ready(self):
        return self.socket.exists()

    def start(self):
        self.socket.unlink(missing_ok=True)
        return super().start()

    def start_producers(self):
        self.collector = self.processes.start(*self.on_own_clock, BUILD / "gridlogd", "-c",
                                              self.folder / "gridlog.conf")
        self.traffic = self.processes.start(BUILD / "fault-traffic", f"{self.name}-traffic",
                                            f"syslog:{self.socket}", self.copy, LINES_PER_SECOND)

    def raw_records(self):
        return records_in(*self.folder.glob("node.log*"))

    def burst(self, count):
        """Returns once rsyslog has taken the lines."""
        before = len(records_in(self.copy))
        self.traffic.stdin.write(b"%d\n" % count)
        wait_for(lambda: len(records_in(self.copy)) > before + count, seconds=60, pause=0.2)

    def written(self):
        """gridlogd keeps no copy, but numbers its lines; a hole in the raw file shows as None."""
        raw = self.raw_records()
        lasts = dict(sorted(raw))
        return {**{(stream, seq): None for stream in lasts for seq in range(1, lasts[stream])},
                **raw, **records_in(self.copy)}


class Cluster:
    def __init__(self, folder, database="sqlite", stock=None, **ship_keys):
        self.folder, self.stock, self.ship_keys = folder, stock, ship_keys
        self.engine, self.databases = DATABASES[database], []
        self.faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        self.processes, self.hosts = Processes(folder), {}
        self.troubled, self.unarchived = set(), set()

    def make_database(self, folder):
        self.databases.append(self.engine(folder))
        return self.databases[-1]

    def hold_namespace(self, processes, kinds, *wrapper):
        holder = processes.start(*wrapper, "unshare", *kinds.split(), "sh", "-c", "echo; exec cat")
        read_line(holder)
        return holder

    def ip(self, *commands):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands) + "\n",
                       text=True, check=True)

    def mount_disk(self, options):
        subprocess.run([*self.enter, "mount", "-t", "tmpfs", "-o", options, "tmpfs",
                        self.folder / "disk"], check=True)

    def start(self):
        self.hub = self.hold_namespace(self.processes, "--net --mount")
        self.enter = ["nsenter", f"--target={self.hub.pid}", "--net", "--mount"]
        self.ip("link add name switch type bridge", "link set switch up")
        (self.folder / "disk").mkdir()
        self.mount_disk("size=4g")
        self.disk = Path(f"/proc/{self.hub.pid}/root{self.folder}/disk")
        (self.folder / "hosts").write_text(
            "".join(f"{address} {name} {name}-traffic\n" for name, address in ADDRESSES.items()))
        self.database = self.make_database(self.folder / "store")
        run("gridlog", "load", "--db", self.database.location, "-", input="")

        def add(kind, name, *arguments, **keys):
            self.hosts[name] = kind(self, name, *arguments, **keys)
            return self.hosts[name].start()

        self.centres = [add(CentreHost, "c1"), add(CentreHost, "c2")]
        self.relay = add(RelayHost, "r1")
        self.nodes = [add(NodeHost, name, centres, **self.ship_keys) for name, centres in
                      {"n1": ["c1", "c2"], "n2": ["c1", "c2"], "n3": ["r1"]}.items()]
        for node in self.nodes:
            node.start_producers()
        wait_for(lambda: all(node.raw_records() and records_in(node.copy) for node in self.nodes))
        assert not self.settle()
        return self

    def end(self):
        for each in (*self.hosts.values(), self):
            each.processes.end()
        for database in self.databases:
            database.close()

    def written(self):
        return {key: line for node in self.nodes for key, line in node.written().items()}

    def stored(self):
        """The (stream, seq) of every row of samples."""
        return [(f"{stream + 2 ** 63:016x}", seq) for stream, seq in self.database.query(
            " UNION ALL ".join(f"SELECT stream, seq FROM {kind}_samples" for kind in self.kinds))]

    def expired(self, written):
        """The lines that a wrong clock dated before the retention, and that the store has seen."""
        horizon = (time.time() - 30 * 86400) * 1000
        old = [key for key, line in written.items()
               if line and int(re.search(r" at=(\d+)", line)[1]) < horizon]
        ledger = old and self.database.query("SELECT stream, first_seq, last_seq FROM ledger")
        return {(stream, seq) for stream, seq in old for column, first, last in ledger
                if int(stream, 16) == column + 2 ** 63 and first <= seq <= last}

    def settle(self, patience=60, wanted=None):
        """Waits for the lines written so far, for as long as more of them come. Gives the rest."""
        written = self.written()
        self.kinds = {line.split()[1][len("kind="):] for line in written.values() if line}
        missing, since = set(written if wanted is None else wanted), time.monotonic()
        while missing and time.monotonic() - since < patience:
            left = missing.difference(self.stored(), self.expired(written))
            since = time.monotonic() if left != missing else since
            missing = left
            time.sleep(0.2 if missing else 0)
        return missing

    def stop_producers(self):
        """Each must have written since its rsyslog last started, and have dropped nothing."""
        counts = [text_of(node.folder / "node.log").count(" kind=node ") for node in self.nodes]
        for node, count in zip(self.nodes, counts):
            wait_for(lambda: text_of(node.folder / "node.log").count(" kind=node ") != count)
        for node in self.nodes:
            node.collector.terminate()
            assert node.collector.wait(90) == 0, node.collector.stderr.read()
            node.traffic.stdin.close()
            assert node.traffic.wait(90) == 0
            wait_for(lambda: max(records_in(node.copy)) in node.raw_records())

    def gridlog(self, *arguments, db=None):
        done = self.centres[0].run(BUILD / "gridlog", *arguments, "--json", "--db",
                                   db or self.database.location)
        return json.loads(done.stdout)
