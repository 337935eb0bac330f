"""Lines made up for a test, and a store to load them into and ask."""

import contextlib
import functools
import itertools
import json
import sqlite3
import subprocess
from datetime import datetime, timezone
from urllib.parse import quote

from support import run
from support.postgres import find_programs

T = 1_790_000_040  # a whole minute
HOUR = 3600
DAY = 24 * HOUR

TIME_FIELDS = {"submitted", "eligible", "unsent_since", "started", "ended", "expires", "previous",
               "began"}
_streams = itertools.count(1000)  # past those in the fixtures


@functools.cache
def keys_by_kind():
    keys = {}
    for row in run("describe-fields", "listing").stdout.splitlines():
        kind, key, *_ = row.split("\t")
        keys.setdefault(kind, []).append(key)
    return keys


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def word(value):
    if value is None or value == "":
        return "-"
    if isinstance(value, (str, bytes)):
        return "%2D" if value == "-" else quote(value, safe=",[]")
    return str(value)


class Stream:
    """One producer. Times and spans are given in seconds."""

    def __init__(self, host="n1", cluster="alpha"):
        self.host, self.cluster = host, cluster
        self.stream = next(_streams) * 0x9E3779B97F4A7C15 % 2**64
        self.seq = itertools.count(1)

    def line(self, kind, at, span=None, **values):
        keys = keys_by_kind()[kind]
        assert set(values) <= set(keys), set(values) - set(keys)
        for key in TIME_FIELDS & set(values):
            values[key] = None if values[key] is None else round(values[key] * 1000)
        span = None if span is None else round(span * 1000)
        pairs = " ".join(f"{key}={word(values.get(key))}" for key in keys)
        return (f"v=1 kind={kind} cluster={word(self.cluster)} host={word(self.host)} "
                f"stream={self.stream:016x} seq={next(self.seq)} at={round(at * 1000)} "
                f"span={word(span)} {pairs} end")

    def node(self, at, epoch=60, span=None, **values):
        return self.line("node", at, span or epoch, epoch=epoch * 1000, **values)

    def tasks(self, at, machine=None, completed=0, failed=0, new=0, avg=0, longest=0, read=0,
              written=0, epoch=60, **values):
        return self.line("tasks", at, **{
            "published": 0, "machine": machine, "epoch": epoch * 1000, "seconds_since_hb": 0,
            "tasks_completed": completed, "tasks_failed": failed, "tasks_since_last": new,
            "avg_task_duration_ms": avg, "max_task_duration_ms": longest,
            "input_bytes_fetched": read, "output_bytes_uploaded": written, **values})

    def task(self, at, id, started=None, state="success", **values):
        end = {"expires": at + 180} if state == "running" else {"ended": at}
        return self.line("task", at, **{
            "id": id, "uid": 1000, "user": "u1", "cpus": 1, "state": state, "epoch": 60000,
            "started": at if started is None else started, **end, **values})

    def attempt(self, at, job, submitted, state, **values):
        return self.line("attempt", at, **{"source": "poll", "job": job, "submitted": submitted,
                                           "state": state, "count": 1, "user": "u1", **values})

    def poll(self, at, census=0, **values):
        return self.line("poll", at, **{"source": "poll", "census": census, **values})

    def listing(self, at, node, **values):
        return self.line("listing", at, **{"node": node, "listed": 1, "drained": 0, **values})

    def job(self, at, job, began, span=60, incarnation=1, closed=0, **values):
        return self.line("job", at, span, job=job, began=began, incarnation=incarnation,
                         closed=closed, **values)


class Store:
    def __init__(self, path, program="gridlog"):
        self.path, self.program = path, program

    def run(self, command, *arguments, status=0, options=None, **flags):
        """Keywords become flags, and those that name a time are given in Unix seconds."""
        for name, value in flags.items():
            is_time = name in ("now", "start", "end") and not isinstance(value, str)
            arguments += (f"--{name}", iso(value) if is_time else value)
        return run(self.program, command, "--db", self.path, *arguments, status=status,
                   **options or {})

    def ask(self, command, *arguments, **flags):
        reply = json.loads(self.run(command, "--json", *arguments, **flags).stdout)
        assert reply["success"] is True and reply["message"] == ""
        return reply

    def refusal(self, command, *arguments, status=1, **flags):
        reply = json.loads(self.run(command, "--json", *arguments, status=status, **flags).stdout)
        assert reply["success"] is False
        return reply["message"]

    def load(self, *lines):
        done = run(self.program, "load", "--db", self.path, "--json", "-",
                   input="".join(f"{line}\n" for line in lines))
        reply = json.loads(done.stdout)
        assert reply["rejected"] == 0, done.stderr
        return reply

    def follow(self, archive, *arguments, **options):
        """Runs the loader until it has caught up, and returns what it said."""
        return run(f"{self.program}-load", "--db", self.path, "--archive", archive, *arguments,
                   input="", **options).stderr

    @property
    def is_file(self):
        return "://" not in str(self.path)

    def sql(self, statement):
        """The rows, as lists of texts. NULL is empty."""
        if not self.is_file:
            done = subprocess.run([find_programs() / "psql", "-XqAt", "-F", "\t", "-d", self.path,
                                   "-c", statement], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return [row.split("\t") for row in done.stdout.splitlines()]
        with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as db, db:
            return [["" if value is None else str(value) for value in row]
                    for row in db.execute(statement)]

    def empty_log(self):
        """Whether SQLite's write-ahead log can be emptied now, which an older snapshot prevents."""
        with contextlib.closing(sqlite3.connect(self.path, timeout=0)) as db:
            return db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0

    def count(self, rows):
        return int(self.sql(f"SELECT count(*) FROM {rows}")[0][0])


def pick(reply, *keys):
    return [reply[key] for key in keys]
