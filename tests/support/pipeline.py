"""Real rsyslogd processes with the shipped configs, and the lines that tests send through them."""

import atexit
import contextlib
import functools
import json
import os
import re
import select
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import BUILD, TOP, run, wait_for

RSYSLOGD = "/usr/sbin/rsyslogd"
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
STREAM = "00000000000000a1"
MARK = "GRIDLOG_TEST_MARK"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def require_namespaces():
    if subprocess.run(["unshare", "-mnpf", "true"], capture_output=True).returncode != 0:
        pytest.skip("private mount, network and pid namespaces are not allowed here")


def text_of(path):
    return path.read_text(errors="replace") if path.exists() else ""


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


SOCKET_KEYS = re.findall(
    r" (\w+)=%\w+:word%",
    re.search(r"^rule=socket:v=.*", (TOP / "rulebases/gridlog.rb").read_text(), re.M)[0],
)


KNOWN = {"cluster": "test", "host": "n1", "stream": STREAM, "span": 1000, "socket": 0, "cpus": 4}
PAIRS = " ".join(f"{key}={{{key}}}" if key in (*KNOWN, "seq", "at") else f"{key}=-"
                 for key in SOCKET_KEYS)


def line(seq, **values):
    pairs = PAIRS.format(seq=seq, at=1790000000000 + seq * 1000, **{**KNOWN, **values})
    return f"v=1 kind=socket {pairs} end"


def lines(first, last, header=""):
    return "".join(f"{header}{line(seq)}\n" for seq in range(first, last + 1))


def seqs_in(path):
    return {int(seq) for seq in re.findall(rf"stream={STREAM} seq=(\d+) ", text_of(path))}


def send_to(path, texts):
    """As the collector does, to rsyslog's socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        sender.connect(str(path))
        for text in texts:
            sender.send(f"<134>gridlog: {text}".encode())


def rows(db, query):
    """None while the store or its tables are not there."""
    with contextlib.suppress(sqlite3.OperationalError):
        with contextlib.closing(sqlite3.connect(f"{db.as_uri()}?mode=ro", uri=True)) as store:
            return store.execute(query).fetchall()


def loaded(db):
    """The ranges of seq that the store holds."""
    return rows(db, "SELECT first_seq, last_seq FROM ledger ORDER BY first_seq")


def rejects(db):
    return rows(db, "SELECT origin, reason, line FROM rejects")


def ask(db, *arguments):
    return json.loads(run("gridlog", *arguments, "--db", db, "--json").stdout)


def read_line(process):
    """The next line of the output of a process that Processes started."""
    text = b""
    while not text.endswith(b"\n"):
        assert select.select([process.stdout], [], [], 60)[0], "no output within 60 s"
        byte = process.stdout.read(1)
        assert byte, f"the output ended: {text!r} {process.stderr.read()!r}"
        text += byte
    return text.decode()


def status_of(pid, key):
    return int(re.search(rf"^{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def cpu_seconds(pid):
    """Of a process and its descendants, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = [child for file in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in file.read_text().split()]
    except OSError:
        return 0
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def heed_ctrl_c():
    """A test run that was put in the background ignores it, and a shell cannot undo that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Processes:
    """Starts processes, and knows them and their descendants by a mark in their environment."""

    def __init__(self, mark):
        self.mark = str(mark)
        self.started = []

    def environment(self, **extra):
        return {**os.environ, MARK: self.mark, **{key: str(extra[key]) for key in extra}}

    def start(self, *command, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.started.append(subprocess.Popen(
            list(map(str, command)), env=self.environment(**(env or {})), bufsize=0,
            start_new_session=True, preexec_fn=heed_ctrl_c, **{**pipes, **options}))
        return self.started[-1]

    def running(self, name=None):
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (f"{MARK}={self.mark}\0".encode() in (folder / "environ").read_bytes()
                        and name in (None, (folder / "comm").read_text().strip())):
                    found.append(int(folder.name))
        return found

    def end(self):
        while pids := self.running():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for process in self.started:
            with process:
                process.kill()


@functools.cache
def certificates(ca="the site's"):
    """A folder that gridlog-certs has filled, once for each name of a CA."""
    folder = Path(tempfile.mkdtemp(prefix="gridlog-tls-"))
    atexit.register(shutil.rmtree, folder)
    run("gridlog-certs", "--dir", folder)
    return folder


def with_built_programs(text):
    text = re.sub(r'(binary|Command)="[^" ]*/', rf'\1="{BUILD}/', text)
    return re.sub(r'"[^"]*/gridlog/tls/', f'"{certificates()}/', text)


def shipped_config(role, folder):
    text = with_built_programs("".join((BUILD / f"conf/rsyslog/gridlog-{name}.conf").read_text()
                                       for name in ("base", role)))
    text = re.sub(r'action\(type="omjournal"[^)]*\)', "", text)
    return (text.replace("/var/log/gridlog/", f"{folder}/")
            .replace("/run/gridlog/syslog/", f"{folder}/")
            .replace("/var/spool/gridlog-relay", f"{folder}/spool")
            .replace('"uid 0"', f'"uid {os.geteuid()}"'))


def ship_settings(folder, *addresses, tls=None, **keys):
    keys = {"centre": ", ".join(addresses), "spool": folder / "spool", "raw": folder / "node.log",
            **keys}
    return ("[ship]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
            + f"[tls]\ndir = {tls or certificates()}\n")


class Rsyslog:
    def __init__(self, processes, folder, config):
        self.processes, self.folder, self.config = processes, folder, config
        self.process = None
        folder.mkdir()

    def launch(self, is_ready, settings, wrapper=()):
        (self.folder / "gridlog.conf").write_text(settings)
        (self.folder / "rsyslog.conf").write_text(
            f'global(processInternalMessages="on")\n{self.config}\n'
            f'action(type="omfile" file="{self.folder}/rsyslog.log")\n')
        self.process = self.processes.start(
            *wrapper, RSYSLOGD, "-n", "-iNONE", "-f", self.folder / "rsyslog.conf",
            env={"GRIDLOG_CONFIG": self.folder / "gridlog.conf"}, stderr=None)
        wait_for(is_ready)
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(30)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)


class Centre(Rsyslog):
    def __init__(self, processes, folder, host="127.0.0.1", role="centre"):
        # Bound but never listening, this keeps the port from other tests while the centre is down.
        self.holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind((host, 0))
        self.host, self.port = host, self.holder.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.db = folder / "gridlog.db"
        self.archive = folder / ("archive.log" if role == "centre" else "relay.log")
        self.settings = ""
        super().__init__(processes, folder, shipped_config(role, folder).replace(
            'port="20514"', f'address="{host}" port="{self.port}"'))

    def plain(self):
        """As docs/security.md says."""
        self.config = re.sub(r"^ *tls.*\n", "", self.config, flags=re.M)
        return self

    def listens(self):
        table = Path("/proc/net/tcp6" if ":" in self.host else "/proc/net/tcp").read_text()
        return re.search(rf":{self.port:04X} 0+:0000 0A", table)

    def start(self, wrapper=()):
        settings = f"[store]\ndb = {self.db}\narchive = {self.archive}\n"
        return self.launch(self.listens, settings + self.settings, wrapper)

    def connect(self, source=None, identity="node", tls=None):
        """`identity` names the certificate to show, if any."""
        context = ssl.create_default_context(cafile=certificates() / "ca.pem")
        context.check_hostname = False
        if identity:
            stem = (tls or certificates()) / identity
            context.load_cert_chain(f"{stem}.pem", f"{stem}.key")
        return context.wrap_socket(socket.create_connection(
            (self.host, self.port), timeout=30, source_address=source and (source, 0)))

    def send(self, *messages, **client):
        """Sends any bytes as RELP messages, each awaiting its acknowledgement."""
        frames = [(b"open", b"relp_version=0\ncommands=syslog")]
        frames += [(b"syslog", message) for message in messages]
        with self.connect(**client) as connection:
            for number, (command, data) in enumerate(frames, 1):
                connection.sendall(b"%d %s %d %s\n" % (number, command, len(data), data))
                if b" 200 OK" not in connection.recv(4096):
                    raise ConnectionError("no acknowledgement")


class Node(Rsyslog):
    def __init__(self, processes, folder, centre):
        super().__init__(processes, folder, 'module(load="imuxsock" SysSock.Use="off")\n'
                         + shipped_config("node", folder))
        self.centre = centre
        self.socket, self.raw = folder / "socket", folder / "node.log"

    def start(self, **keys):
        self.socket.unlink(missing_ok=True)
        return self.launch(self.socket.exists,
                           ship_settings(self.folder, self.centre.address, **keys))

    def send(self, first, last):
        send_to(self.socket, map(line, range(first, last + 1)))
