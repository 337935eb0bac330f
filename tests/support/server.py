"""A real `gridlog serve` on free loopback ports, a private munged, and a store with secrets."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
from collections import namedtuple
from urllib.parse import urlencode, urlsplit

import pytest

from support import BUILD, run, wait_for
from support.lines import T, Stream, iso
from support.pipeline import NOBODY, read_line

NOW = T + 600
RANGE = {"start": iso(T), "end": iso(NOW), "bucket": 60}
Reply = namedtuple("Reply", "status headers body")

# Each job's cluster, user and account. Its name is secret-ID.
JOBS = {101: ("alpha", "ann", "physics"), 102: ("alpha", "bob", "physics"),
        103: ("alpha", "bob", "biology"), 104: ("alpha", "nobody", "geology"),
        201: ("beta", "ann", "optics"), 202: ("beta", "cyd", "physics")}
ACCESS = {"operators": "olga", "administrators": "alpha:adam", "coordinators": "alpha/physics:cora",
          "clusters": "alpha, beta"}


def job_lines(jobs=JOBS):
    """Each job has run for 300 s on a node of its own, with one of its 4 cores busy."""
    lines = []
    for job, (cluster, user, account) in jobs.items():
        node, poller = Stream(f"n{job % 100}", cluster), Stream("ctl", cluster)
        lines += [
            poller.attempt(T + 300, job, T, "COMPLETED", user=user, account=account, started=T,
                           eligible=T, ended=T + 300, name=f"secret-{job}", cpus=4, nodes=1,
                           node_list=node.host),
            node.job(T + 300, job, T, span=300, closed=1, uid=5000 + job, command=f"secret-{job}",
                     cpus=4, cores=4, cpu_user_us=300 * 10**6, total_user_us=300 * 10**6,
                     cpu_system_us=0, total_system_us=0)]
    for cluster in "alpha", "beta":
        node = Stream("n1", cluster)
        lines += [node.node(NOW - 10, cpus=4, cpu_busy_pct=25), node.tasks(NOW - 10),
                  Stream("ctl", cluster).poll(NOW - 5)]
    return lines


class UnixConnection(http.client.HTTPConnection):
    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(60)
        self.sock.connect(self.host)


class Server:
    def __init__(self, folder, db, access=None, cluster="alpha", **settings):
        self.folder, self.db, self.config = folder, db, folder / "serve.conf"
        settings = {"keys": folder / "keys", "stream_port": "off", "user": os.geteuid(),
                    "munge_socket": folder / "munge.sock", **settings}
        sections = {"grid": {"cluster": cluster} if cluster else {}, "tls": {"dir": folder / "tls"},
                    "store": {"db": db, "archive": folder / "archive.log"}, "serve": settings,
                    "access": ACCESS if access is None else access, "findings": {"min_run": "1m"}}
        self.config.write_text("".join(
            f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
            for name, keys in sections.items()))
        self.process, self.tokens = None, {}

    def start(self, *flags, program=BUILD / "gridlog", **options):
        self.process = subprocess.Popen(
            [program, "serve", "-c", self.config, "--port=0", *map(str, flags)], bufsize=0,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        while not (line := read_line(self.process)).startswith("Serving"):
            self.stream_port = int(re.search(r":(\d+)", line)[1])
        self.url = re.search(r"http\S+(?=;)", line)[0]
        self.port = urlsplit(self.url).port
        return self

    def refusal(self, *flags):
        return run("gridlog", "serve", "-c", self.config, "--port=0", *flags, status=1).stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """It must end well, which under the sanitizers includes leaking nothing."""
        self.process.terminate()
        try:
            self.log = self.process.communicate(timeout=60)[1].decode()
        finally:
            self.process.kill()
        assert self.process.returncode == 0, self.log

    def grant(self, *flags, status=0):
        return json.loads(run("gridlog", "token", "-c", self.config, "--json", *flags,
                              status=status).stdout)

    def token(self, user):
        if user not in self.tokens:
            self.tokens[user] = self.grant("--user", user)["token"]
        return self.tokens[user]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def fetch(self, target, user=None, token=None, method="GET", headers=(), via=None):
        headers = dict(headers)
        if user or token:
            headers["Authorization"] = f"Bearer {token or self.token(user)}"
        connection = via or http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with contextlib.closing(connection):
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def ask(self, route, who, status=200, **parameters):
        query = urlencode({"now": iso(NOW), **parameters}, doseq=True)
        reply = self.fetch(f"/api/v1/{route}?{query}", who)
        assert reply.status == status, reply.body
        return json.loads(reply.body)

    def client(self, *arguments, token=None, status=0, env=(), url=None, program="gridlog",
               **options):
        env = {**os.environ, **({"GRIDLOG_TOKEN": token} if token else {}), **dict(env)}
        return run(program, "--server", url or self.url, "-c", self.config, *arguments,
                   status=status, env=env, **options)


def copy_for_anyone(folder):
    """The build may lie where other users cannot go."""
    return shutil.copy(BUILD / "gridlog", folder)


@contextlib.contextmanager
def munged(folder):
    program = shutil.which("munged", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program or "WITH_MUNGE 1" not in (BUILD / "config.h").read_text():
        pytest.skip("MUNGE is not installed, or not built in")
    key = folder / "munge.key"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
    with subprocess.Popen([program, "--foreground", "--force", f"--socket={folder}/munge.sock",
                           *files], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: subprocess.run(["munge", "-n", f"-S{folder}/munge.sock"],
                                            capture_output=True).returncode == 0, "munged")
            yield
        finally:
            process.kill()


def make_certificate(folder):
    """For 127.0.0.1, and its own authority."""
    pem, key = folder / "https.pem", folder / "https.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", pem],
                   check=True, capture_output=True)
    return pem, key


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def as_user(uid=NOBODY):
    return {"user": uid, "group": uid, "extra_groups": []}
