"""The centre, from RELP to PostgreSQL, beside one of stock rsyslog."""

import contextlib
import os
import re
import subprocess
import sys
import time
from statistics import median

from speed import say, stock, traffic, workplace
from speed.process import cpu_seconds, own_cpu_seconds
from speed.stores import SERVER_SETTINGS
from speed.table import Target, figure
from support import run, wait_for
from support.pipeline import Centre, text_of
from support.postgres import Postgres, why_not

WARM_UP_LINES = 10_000  # past the first poll, which states every node and job
FLOOD_LINES = 60_000
STEADY_SECONDS, STEADY_RATE = 12, 1000
PEER = "imrelp, mmnormalize, ompgsql"


class Pipeline:
    """A running centre with a new database, and a session that watches it fill."""

    def __init__(self, stack, server):
        folder, processes = stack.enter_context(workplace())
        self.server, self.database = server, next(server.names)
        self.url = server.url(self.database)
        server.sql(server.url("postgres"), f"CREATE DATABASE {self.database}")
        self.psql = stack.enter_context(subprocess.Popen(
            [server.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", self.url],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        self.watcher = self.ask("SELECT pg_backend_pid()")
        self.centre = Centre(processes, folder / "centre").plain()
        stack.enter_context(self.centre.holder)

    def ask(self, query):
        print(f"{query};", file=self.psql.stdin, flush=True)
        return int(self.psql.stdout.readline())

    def cpu(self):
        pid = self.centre.process.pid
        return {"rsyslogd": own_cpu_seconds(pid),
                "gridlog-load": cpu_seconds(pid) - own_cpu_seconds(pid),
                "PostgreSQL": cpu_seconds(self.server.process.pid) - cpu_seconds(self.watcher)}

    def await_lines(self, lines):
        try:
            wait_for(lambda: self.holds(lines), seconds=60 + len(lines) / 200, pause=0.02)
        except AssertionError:
            logs = (text_of(self.centre.folder / name) for name in ("rsyslog.log", "load.log"))
            sys.exit(f"{self.name} did not store every line:\n{''.join(logs)[:2000]}")


class Ours(Pipeline):
    name = "gridlog"

    def start(self, lines, batching):
        run("gridlog", "load", "--db", self.url, os.devnull)
        self.centre.db = self.url
        self.centre.start()

    def holds(self, lines):
        stored = self.ask("SELECT coalesce(sum(last_seq - first_seq + 1), 0) FROM ledger")
        return stored == len(lines)


class Stock(Pipeline):
    name = "stock"

    def start(self, lines, batching):
        stock.require()
        self.tables = stock.find_tables(lines)
        self.server.sql(self.url, stock.schema(self.tables))
        self.centre.config = stock.config(self.tables, self.centre.port, self.server,
                                          self.database, batching)
        self.centre.start()

    def holds(self, lines):
        """Counting is dear, so it waits for the last line."""
        kind, stream, seq = re.search(r"kind=(\w+) .* stream=(\w+) seq=(\d+) ",
                                      lines[-1].decode()).groups()
        counts = " + ".join(f"(SELECT count(*) FROM {table})" for table in self.tables)
        return (self.ask(f"SELECT count(*) FROM {kind} WHERE stream = '{stream}' AND seq = {seq}")
                and self.ask(f"SELECT {counts}") == len(lines))


def time_round(contender, server, lines, batching, send):
    """Lines a second, and each program's CPU microseconds a line, until all can be read."""
    with contextlib.ExitStack() as stack:
        pipeline = contender(stack, server)
        pipeline.start(lines, batching)
        senders = traffic.Senders(stack, pipeline.centre.port, lines)
        stack.callback(pipeline.centre.processes.end)  # first, or it mourns each connection
        senders.flood(senders.prepare(lines[:WARM_UP_LINES]))
        pipeline.await_lines(lines[:WARM_UP_LINES])
        bursts, count = senders.prepare(lines[WARM_UP_LINES:]), len(lines) - WARM_UP_LINES

        before, began = pipeline.cpu(), time.monotonic()
        send(senders, bursts)
        pipeline.await_lines(lines)
        rate = count / (time.monotonic() - began)
        cpu = {name: (seconds - before[name]) * 1e6 / count
               for name, seconds in pipeline.cpu().items()}
    server.sql(server.url("postgres"), f"DROP DATABASE {pipeline.database} WITH (FORCE)")
    say(f"{contender.name}: {figure(rate)} lines/s; CPU a line: {describe([cpu])}")
    return rate, cpu


def describe(rounds):
    medians = {name: median(cpu[name] for cpu in rounds) for name in rounds[0]}
    return ", ".join(f"{name} {figure(us)} µs" for name, us in medians.items() if us > 0.5)


def take_turns(options, count, batching, send):
    """The rates and the CPU times of our rounds, then of the peer's."""
    if reason := why_not():
        sys.exit(reason)
    lines = traffic.simulate(WARM_UP_LINES + int(count * options.length))
    results = {Ours: [], Stock: []}
    with Postgres(SERVER_SETTINGS) as server:
        for contender in ([Ours] if options.alone else [Ours, Stock]) * options.rounds:
            results[contender].append(time_round(contender, server, lines, batching, send))
    return [[result[part] for result in rounds] for rounds in results.values() for part in (0, 1)]


def report_shares(table, when, ours, theirs):
    for name, rounds in ("Centre", ours), ("Stock centre", theirs):
        if rounds:
            table.report(f"{name}: CPU per line {when}", describe(rounds))


def flood(table, options):
    """lines per second from RELP to PostgreSQL, against stock rsyslog"""
    ours, our_cpu, theirs, their_cpu = take_turns(options, FLOOD_LINES, stock.FOR_A_FLOOD,
                                                  traffic.Senders.flood)
    table.compare("RELP to PostgreSQL", "lines/s", ours, PEER, theirs,
                  Target("at least 3.5", least=3.5))
    report_shares(table, "in a flood", our_cpu, their_cpu)


def steady(table, options):
    """the centre's CPU at 1,000 lines a second, against stock rsyslog"""
    _, ours, _, theirs = take_turns(options, STEADY_SECONDS * STEADY_RATE, stock.FOR_A_STEADY_RATE,
                                    lambda senders, bursts: senders.pace(bursts, STEADY_RATE))
    table.compare("Centre CPU at 1,000 lines/s", "µs a line", [sum(cpu.values()) for cpu in ours],
                  PEER, [sum(cpu.values()) for cpu in theirs], Target("at most 1/2", most=1 / 2))
    report_shares(table, "at 1,000 lines/s", ours, theirs)
