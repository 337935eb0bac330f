"""Real programs under a real Slurm, from their cgroups to their findings."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import BUILD, run
from support.jobs import PLUGIN, NodeCollector, needs_plugin
from support.poller import Poller, needs_poller
from support.runs import MIB, findings
from support.slurm import Cluster

pytestmark = [needs_plugin, needs_poller]

SECONDS = 9
LEAK_SECONDS = 24  # a sixth of it must outlast the 2 s by which the kernel's memory.stat can lag

# The defaults, for runs of seconds on nodes of 2,000 MB.
THRESHOLDS = """[findings]
min_run = 6s
memory_slack = 300M
memory_per_core = 256M
growth_size = 20M
time_slack = 5m
"""


class Site:
    def __init__(self, cluster):
        self.cluster = cluster
        self.program, self.config = cluster.dir / "program", cluster.dir / "findings.conf"
        self.config.write_text(THRESHOLDS)
        subprocess.run(["cc", "-O2", "-o", self.program, Path(__file__).with_name("program.c")],
                       check=True)
        self.collectors = [NodeCollector(cluster, cluster.dir / node, node, epoch="1s")
                           for node in ("n1", "n2")]
        self.poller = Poller(cluster).start()

    def command(self, busy=1, mib=20, leak=0, file=""):
        seconds = LEAK_SECONDS if leak else SECONDS
        return f"nice -n -10 {self.program} {seconds} {busy} {mib} {leak} {file}"

    def submit(self, command, *options):
        """It goes before the other tests, also where the kernel shares out time by session."""
        return self.cluster.submit(f"echo -10 >/proc/self/autogroup; {command}", "--time=2",
                                   *options)

    def reports(self, **jobs):
        for job in jobs.values():
            end = self.cluster.wait_for_end(job, 120)
            self.poller.wait_for(job=job, state=end["JobState"])
            self.collectors[end["NodeList"] == "n2"].closed(job)
        lines = "".join(path.read_text().rpartition("\n")[0] + "\n" for path in (
            self.poller.output, *(collector.output for collector in self.collectors)))
        run("gridlog", "load", "--db", self.poller.db, "-",
            input=lines.replace("cluster=default", "cluster=test"))
        return {name: json.loads(run("gridlog", "job", job, "--json", "--db", self.poller.db, "-c",
                                     self.config).stdout)["attempts"][0]
                for name, job in jobs.items()}


@pytest.fixture
def site():
    with Cluster(plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        yield Site(cluster)


@pytest.fixture
def holes():
    """A file that fills the page cache without a disk's delays. A tmpfs would keep no cache."""
    with tempfile.NamedTemporaryFile(dir=BUILD) as file:
        file.truncate(200 * MIB)
        yield file.name


def names(reports):
    return {name: report["finding_names"] for name, report in reports.items()}


def test_real_programs_get_their_findings(site, holes):
    reports = site.reports(
        spinner=site.submit(site.command(), "-wn1"),
        sleeper=site.submit(site.command(busy=0), "-wn1"),
        serial=site.submit(site.command(mib=250), "-wn2", "--cpus-per-task=2"),
        leak=site.submit(site.command(leak=4), "-wn1"),
        stall=site.submit(site.command(busy=0.5), "-wn1"),
        greedy=site.submit(site.command(mib=100), "-wn2", "--mem=1500M", "--time=3:00:00"),
        filler=site.submit(site.command(file=holes), "-wn2", "--mem=100M"))
    assert names(reports) == {
        "spinner": [], "sleeper": ["idle_cores"], "serial": ["serial_code"],
        "leak": ["memory_growth"], "stall": ["stalled"], "greedy": ["memory_excess", "time_limit"],
        "filler": []}
    assert reports["sleeper"]["started"] < reports["spinner"]["ended"]
    assert reports["filler"]["measured"]["peak_charged_bytes"] > 95 * MIB
    checked = {"idle_cores", "stalled", "memory_growth", "memory_limit", "memory_excess"}
    for healthy in "spinner", "filler":
        assert not checked & {check["name"] for check in reports[healthy]["unchecked"]}


@pytest.mark.slow
def test_real_programs_that_misuse_nodes_threads_and_memory_get_their_findings(site):
    two = f"{site.command()} & {site.command()}; wait"
    reports = site.reports(
        wide=site.submit(site.command(), "--nodes=2"),
        crowded=site.submit(two),
        killed=site.submit(site.command(mib=150), "--mem=100M"),
        pinned=site.submit(f"taskset -c 0 sh -c '{two}'", "--cpus-per-task=2"))
    assert names(reports) == {"wide": ["idle_nodes"], "crowded": ["oversubscribed"],
                              "killed": ["memory_limit"], "pinned": ["one_core"]}
    assert findings(reports["wide"])["idle_nodes"]["host_id"] == "n2"
