"""Where the lines go, and what happens when nothing takes them."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from support import TOP, parse_line, run, wait_for
from support.collector import CPU

RSYSLOG_CONFIG = """
global(processInternalMessages="on" workDirectory="{folder}")
module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" socket="{folder}/log" ruleset="lines")
template(name="seen" type="string" string="%pri-text% %programname%%msg%\\n")
ruleset(name="lines") {{ action(type="omfile" file="{folder}/lines" template="seen") }}
"""


class Syslog:
    """A datagram socket that is read only when the test says so."""

    def __init__(self, path):
        self.path = path
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.records = []

    def open(self):
        self.socket.bind(str(self.path))
        self.socket.settimeout(20)

    def read_until(self, condition):
        while True:
            self.records.append(parse_line(self.socket.recv(4096).decode()))
            if condition(self.records[-1]):
                return self.records[-1]

    def read_to_host(self, host):
        return self.read_until(lambda record: record["kind"] == "node" and record["host"] == host)


@pytest.fixture
def syslog(short_dir):
    receiver = Syslog(short_dir / "log")
    yield receiver
    receiver.socket.close()


def take_samples(collector, count, **settings):
    """For an output that shows nothing: a reload is answered, so it tells that signals arrive."""
    for _ in range(count):
        collector.ask()
        collector.reload(**settings)


def numbers(records):
    return [int(record["seq"]) for record in records]


def is_whole(records):
    return set(numbers(records)) == set(range(1, max(numbers(records)) + 1))


def give_many_sockets(machine, count):
    machine.write(f"{CPU}/online", f"0-{count - 1}\n")
    for cpu in range(count):
        machine.write(f"{CPU}/cpu{cpu}/topology/physical_package_id", f"{cpu}\n")


def test_a_real_rsyslogd_that_comes_late_and_is_killed_gets_every_line(start, short_dir):
    (short_dir / "rsyslog.conf").write_text(RSYSLOG_CONFIG.format(folder=short_dir))
    command = [shutil.which("rsyslogd") or "/usr/sbin/rsyslogd", "-n", "-iNONE",
               "-f", short_dir / "rsyslog.conf"]
    collector = start(output=f"syslog:{short_dir}/log")
    take_samples(collector, 2)
    assert len(collector.said(f"cannot write to syslog:{short_dir}/log: No such file")) == 1
    for host in ("first", "second"):
        with subprocess.Popen(command) as rsyslogd:
            try:
                collector.reload(host=host)
                collector.ask()
                wait_for(lambda: f" host={host} " in "".join(collector.lines()), "the lines")
                rsyslogd.send_signal(signal.SIGSTOP)
                os.waitpid(rsyslogd.pid, os.WUNTRACED)
                take_samples(collector, 2, host=f"unread-by-{host}")
            finally:
                rsyslogd.kill()
    assert is_whole(collector.records())
    assert "unread-by-first" in {record["host"] for record in collector.records()}
    assert all(line.startswith("local0.info gridlog v=2 ") for line in collector.lines())


def test_a_frozen_receiver_stops_no_sampling_and_then_gets_all_in_order(machine, start, syslog):
    give_many_sockets(machine, 100)
    syslog.open()
    collector = start(output=f"syslog:{syslog.path}")
    take_samples(collector, 6)
    collector.reload(host="last")
    collector.ask()
    assert syslog.read_to_host("last")["lines_dropped"] == "0"
    assert numbers(syslog.records) == list(range(1, len(syslog.records) + 1))
    assert len(syslog.records) > 300


def test_a_full_ring_drops_the_oldest_and_counts_exactly_those(machine, start, syslog):
    give_many_sockets(machine, 250)
    collector = start(output=f"syslog:{syslog.path}")
    take_samples(collector, 30)
    syslog.open()
    take_samples(collector, 1, host="waited")
    collector.ask()
    syslog.read_to_host("waited")
    collector.reload(host="last")
    collector.ask()
    dropped = int(syslog.read_to_host("last")["lines_dropped"])
    assert dropped > 0
    seen = set(numbers(syslog.records))
    assert max(seen) - len(seen) == dropped
    assert numbers(syslog.records)[0] > 1
    assert len(collector.said("dropping the oldest lines")) == 1


def test_a_run_whose_lines_went_nowhere_fails_and_says_so(start, short_dir):
    collector = start("--count", 1, output=f"syslog:{short_dir}/nobody")
    collector.ask()
    assert collector.process.wait(20) == 1
    assert collector.said("did not take; they are lost")


def test_a_pipe_that_is_not_read_stops_no_sampling_and_cuts_no_line(machine, start):
    give_many_sockets(machine, 250)
    collector = start(output="stdout", popen={"stdout": subprocess.PIPE, "text": True})
    take_samples(collector, 6)
    collector.process.terminate()
    text = collector.process.communicate()[0]
    records = [parse_line(line) for line in text.splitlines()]
    assert len(text) > 2 * 65536 and is_whole(records)
    assert collector.process.returncode == 0


def test_a_file_is_appended_to_and_a_reload_follows_its_rotation(start, short_dir):
    (short_dir / "lines").write_text("from before\n")
    collector = start()
    collector.sample()
    collector.reload()
    first, *old = collector.output.rename(short_dir / "lines.1").read_text().splitlines()
    collector.reload()
    collector.sample()
    assert first == "from before"
    seen = numbers([*map(parse_line, old), *collector.records()])
    assert seen == list(range(1, len(seen) + 1))
    assert collector.output.stat().st_mode & 0o007 == 0


def test_a_line_that_an_earlier_run_left_cut_does_not_spoil_the_next(start, short_dir):
    (short_dir / "lines").write_text("v=1 kind=socket cluster=def")
    collector = start()
    assert collector.stop() == 0
    assert collector.lines()[0] == "v=1 kind=socket cluster=def"
    assert numbers(map(parse_line, collector.lines()[1:]))[0] == 1


def test_lines_that_a_full_disk_refused_go_to_the_next_output(start, short_dir):
    collector = start(output="file:/dev/full")
    take_samples(collector, 2)
    assert len(collector.said("cannot write to file:/dev/full: No space left on device")) == 1
    collector.reload(output=f"file:{collector.output}")
    collector.sample()
    assert is_whole(collector.records())


@pytest.mark.parametrize("header", ["", "<134>1 2026-01-31T08:00:00Z n1 gridlog - - - "])
@pytest.mark.parametrize("case", ["this machine", "made up", "only topology", "no source"])
def test_lognormalizer_reads_every_line_with_the_rulebase(machine, start, case, header):
    if case in ("only topology", "no source"):
        shutil.rmtree(machine.root / "proc")
        shutil.rmtree(machine.root / ("sys" if case == "no source" else "sys/devices/system/node"))
    collector = start(root="/" if case == "this machine" else machine.root)
    collector.sample()
    run("gridlog-task", "run", "--control", collector.settings["control"], "--name", "a b=%\n",
        "--", "true")
    wait_for(lambda: collector.lines("task"), "the task's line")
    assert collector.stop() == 0
    lines = collector.lines()
    done = subprocess.run(["lognormalizer", "-r", TOP / "rulebases/gridlog.rb", "-e", "json"],
                          input="".join(f"{header}{line}\n" for line in lines), text=True,
                          capture_output=True, check=True)
    parsed = [json.loads(row) for row in done.stdout.splitlines()]
    assert parsed == [{**dict(pair.split("=", 1) for pair in line.split()[:-1]), "rest": "end"}
                      for line in lines]
    assert {each["kind"] for each in parsed} >= {"node", "task", "tasks"} | (
        set() if case == "no source" else {"socket"})
