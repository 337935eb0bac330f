"""gridlog top on real jobs under a real Slurm."""

import time

import pytest

from support import wait_for
from support.jobs import PLUGIN, NodeCollector, needs_plugin
from support.lines import Store, iso
from support.poller import Poller, needs_poller
from support.slurm import Cluster

pytestmark = [needs_plugin, needs_poller, pytest.mark.slow]

WINDOW = 3
FIRST = "echo -15 >/proc/self/autogroup; "  # before the other tests on this machine
SPIN = "nice -n -15 sh -c 'while :; do :; done'"


def test_a_job_that_hung_comes_first_within_a_window_and_one_that_writes_by_io():
    with Cluster(plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        collectors = [NodeCollector(cluster, cluster.dir / node, node, epoch="1s")
                      for node in ("n1", "n2")]
        poller, store = Poller(cluster).start(), Store(cluster.dir / "top.db")
        mark, data = cluster.dir / "hung", cluster.dir / "data"
        hung, healthy, writer = (cluster.submit(FIRST + script, "--mem=200") for script in (
            f"timeout 3 {SPIN}; date +%s.%N >{mark}; sleep 100", SPIN,
            f"while :; do nice -n -15 dd if=/dev/zero of={data} bs=1M count=20 2>/dev/null; done"))
        stopped = float(wait_for(lambda: mark.exists() and mark.read_text(), "the job to hang", 60))
        now = int(stopped) + 1 + WINDOW
        time.sleep(max(now + 1 - time.time(), 0))
        poller.next_poll()
        cluster.run("scancel", hung, healthy, writer)
        store.load(*(line.replace("cluster=default", "cluster=test")
                     for path in (poller.output, *(each.output for each in collectors))
                     for line in path.read_text().split("\n")[:-1]))

        def ranked(key):
            return store.ask("top", now=iso(now), window=f"{WINDOW}s", sort=key)["rows"]

        first, *others = ranked("idle_cores")
        assert (first["job"], first["worked_before"]) == (hung, True), (first, others)
        assert WINDOW - 1 <= first["idle_seconds"] <= WINDOW + 1
        assert [row["idle_seconds"] for row in others] == [0, 0]
        assert ranked("io")[0]["job"] == writer
