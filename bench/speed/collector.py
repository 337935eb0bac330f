"""gridlogd on a node with no job, beside a bare loop, collectd and node_exporter."""

import collections
import contextlib
import http.client
import socket
import subprocess
import sys
from statistics import median

from speed import installed, rounds, workplace
from speed.daemon import LAST_OF_A_SAMPLE, Daemon
from speed.process import memory_mb
from speed.table import Target, figure
from support import wait_for

# collectd has no plugin for pressure, topology or counters. Like gridlogd, it sums its CPUs.
# Its network plugin is its cheapest output.
COLLECTD_PLUGINS = "cpu contextswitch load memory swap vmem numa interface disk network".split()
COLLECTD_THREADS = {"collectd": "", "lean collectd": "ReadThreads 1\nWriteThreads 1"}
TITLES = {"bare": "bare reads", "lean collectd": "collectd, cut to one reader and one writer"}
COLLECTD_CONFIG = """
Hostname "bench"
FQDNLookup false
Interval 1
{threads}
BaseDir "{folder}"
PIDFile "{folder}/pid"
{plugins}
<Plugin cpu>
  ReportByCpu false
  ValuesPercentage true
</Plugin>
<Plugin network>
  Server "127.0.0.1" "{port}"
</Plugin>
"""


def drain(sink):
    datagrams = []
    sink.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            datagrams.append(sink.recv(65536))
    return datagrams


def start_collectd(stack, folder, processes, name):
    program = installed("collectd", "collectd-core")
    folder = folder / name.replace(" ", "-")
    folder.mkdir()
    sink = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    sink.bind(("127.0.0.1", 0))
    (folder / "collectd.conf").write_text(COLLECTD_CONFIG.format(
        folder=folder, port=sink.getsockname()[1], threads=COLLECTD_THREADS[name],
        plugins="\n".join(f"LoadPlugin {plugin}" for plugin in COLLECTD_PLUGINS)))
    rounds.sleep_until(name)
    return processes.start(program, "-f", "-C", folder / "collectd.conf"), sink


class Exporter:
    """Without the systemd collector, which Debian adds to the defaults."""

    def __init__(self, stack, processes):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.process = processes.start(
            installed("prometheus-node-exporter", "prometheus-node-exporter"),
            f"--web.listen-address=127.0.0.1:{port}", "--no-collector.systemd",
            stderr=subprocess.DEVNULL)
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        stack.callback(self.connection.close)
        wait_for(self.connect, "node_exporter")

    def connect(self):
        with contextlib.suppress(ConnectionRefusedError):
            self.connection.connect()
            return True

    def scrape(self):
        self.connection.request("GET", "/metrics")
        if b"\nnode_cpu_seconds_total" not in self.connection.getresponse().read():
            sys.exit("node_exporter gives no metrics")


class Peers:
    """node_exporter, and collectd in each of its forms."""

    def __init__(self, stack, names=("node_exporter", *COLLECTD_THREADS)):
        folder, processes = stack.enter_context(workplace())
        self.exporter, self.running, self.sinks, self.packets = None, {}, {}, collections.Counter()
        for name in names:
            if name == "node_exporter":
                self.exporter = Exporter(stack, processes)
                self.running[name] = self.exporter.process
            else:
                self.running[name], self.sinks[name] = start_collectd(
                    stack, folder, processes, name)

    def serve(self):
        """To be called each second."""
        rounds.sleep_until("scrape")
        if self.exporter:
            self.exporter.scrape()
        for name, sink in self.sinks.items():
            self.packets[name] += len(drain(sink))

    def measure(self, gauges, options, each_second=lambda: None):
        """As rounds.measure, with the CPU time of each peer."""
        rises = rounds.measure(
            {**gauges,
             **{name: rounds.cpu_us(name, process) for name, process in self.running.items()},
             **{f"{name}'s packets": lambda name=name: self.packets[name] for name in self.sinks}},
            options, lambda: (self.serve(), each_second()))
        if not all(all(rises[f"{name}'s packets"]) for name in self.sinks):
            sys.exit("collectd did not keep writing")
        return rises


def measure(table, options):
    """the collector's CPU at 1 Hz, against bare reads, collectd and node_exporter"""
    with contextlib.ExitStack() as stack:
        folder, _ = stack.enter_context(workplace())
        ours, lines = Daemon(stack, folder, epoch=1), []
        bare = ours.start_bare_reader(int(1000 * rounds.PHASES["bare"]))
        peers = Peers(stack)
        rises = peers.measure({"gridlogd": rounds.cpu_us("gridlogd", ours.process),
                               "bare": rounds.cpu_us("the bare reader", bare),
                               "samples": lambda: sum(LAST_OF_A_SAMPLE in line for line in lines)},
                              options, lambda: lines.extend(drain(ours.sink)))
        if median(rises["samples"]) != 1:
            sys.exit("gridlogd did not keep writing")
        resident = (f"{name} {figure(memory_mb(process.pid, 'Rss'))} MB"
                    for name, process in {"gridlogd": ours.process, **peers.running}.items()
                    if name != "lean collectd")
        table.report("Resident memory with no job", ", ".join(resident))

    for name, target in [("bare", Target("at most 1.5", most=1.5)),
                         ("collectd", Target("at most 1/5", most=1 / 5)),
                         ("lean collectd", Target("at most 1/5", most=1 / 5)),
                         ("node_exporter", Target("at most 1/30", most=1 / 30))]:
        table.compare("Collector CPU per sample", "µs", rises["gridlogd"], TITLES.get(name, name),
                      rises[name], target)
