"""Within the bounds, the store holds each line exactly once. bench/faults is the long run."""

import re
import time

import pytest

from support import faults

SEED = 1
ALONE = [[(name, fault.targets[0])] for name, fault in faults.FAULTS.items()]


@pytest.mark.parametrize("database, rounds", [
    ("sqlite", ALONE[0::2]), ("sqlite", ALONE[1::2]), ("postgres", faults.plan(SEED, len(ALONE))),
], ids=["half of the faults alone", "the other half", "all mixed, on PostgreSQL"])
def test_no_line_is_lost_or_counted_twice_and_the_archives_rebuild_the_store(make_cluster, database,
                                                                             rounds):
    cluster = make_cluster(database)
    faults.inflict(cluster, rounds, SEED, seconds=(0.3, 0.6))
    tally = faults.tally(cluster)
    assert (tally["lost"], tally["duplicated"]) == (0, 0)
    assert tally["written"] > 500
    assert cluster.gridlog("doctor")["missing"] == []
    live, rebuilt = faults.rebuild(cluster)
    assert live == rebuilt and live["stats"]["total_hosts"] == 6


def test_each_clock_steps_by_minutes_and_by_years_both_ways_and_nothing_is_pruned(make_cluster):
    cluster, steps = make_cluster("sqlite"), faults.CLOCK_STEPS
    hosts = list(cluster.hosts.values())
    rounds = [{host: steps[(n + turn) % len(steps)] for n, host in enumerate(hosts)}
              for turn in range(len(steps))]
    for offsets in [dict.fromkeys(hosts, 10 * faults.YEAR), *rounds]:
        with faults.wrong_clocks(offsets):
            time.sleep(3)
    tally = faults.tally(cluster)
    assert (tally["lost"], tally["duplicated"]) == (0, 0)

    skews = [int(re.search(r" at=(\d+)", line)[1]) / 1000 - time.time()
             for line in cluster.written().values()]
    assert all(any(abs(skew - step) < 180 for skew in skews) for step in steps)
    assert cluster.gridlog("doctor")["missing"] == []
    live, rebuilt = faults.rebuild(cluster)
    assert live == rebuilt
