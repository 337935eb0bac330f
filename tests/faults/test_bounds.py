"""Past each bound, gridlog doctor names exactly the missing lines, and its remedy brings them."""

import re
import shutil
import signal
import time

import pytest

from support import BUILD, faults, wait_for
from support.cluster import records_in
from support.pipeline import text_of


def named_missing(reply):
    return {(hole["stream"], seq) for hole in reply["missing"]
            for seq in range(hole["first_seq"], hole["last_seq"] + 1)}


def run_remedies(cluster, reply):
    for problem in reply["problems"]:
        if problem["check"] == "missing":
            program, *arguments = re.search("gridlog-ship --resend.*", problem["remedy"])[0].split()
            done = cluster.hosts[problem["hosts"][:2]].run(BUILD / program, *arguments)
            assert done.returncode == 0, done.stderr


def check_doctor_and_remedy(cluster, beyond_reach):
    """All but `beyond_reach` must arrive by itself, and of those some must not."""
    cluster.stop_producers()
    assert not cluster.settle(wanted=cluster.written().keys() - beyond_reach)
    missing = cluster.settle(patience=1)
    reply = cluster.gridlog("doctor")
    assert named_missing(reply) == missing != set()
    run_remedies(cluster, reply)
    assert not cluster.settle()
    assert cluster.gridlog("doctor")["missing"] == []
    return missing


def rotate_sooner(node):
    node.stop()
    node.config = node.config.replace("16777216", "200000")
    node.start()


def test_a_spool_overrun_and_a_spool_wiped_by_a_reboot(make_cluster):
    cluster = make_cluster(spool_size="128K")
    overrun, rebooted = cluster.nodes[:2]
    rotate_sooner(overrun)
    with (faults.FAULTS["a partition"].begin(cluster, overrun, None),
          faults.FAULTS["a partition"].begin(cluster, rebooted, None)):
        overrun.burst(3000)
        wait_for(lambda: "the spool is full" in text_of(overrun.folder / "ship.log"))
        rebooted.burst(600)  # more than the producer's ring and the dead shipper's socket hold
        rebooted.crash("gridlog-ship")
        shutil.rmtree(rebooted.spool)
        rebooted.start()
        at_risk = overrun.written().keys() | rebooted.written().keys()
    missing = check_doctor_and_remedy(cluster, at_risk)
    assert all(missing & records_in(node.copy).keys() for node in (overrun, rebooted))
    assert sum(path.stat().st_size for path in overrun.spool.glob("*.spool*")) <= 128 << 10


@pytest.mark.slow
@pytest.mark.parametrize("years", [-10, 10])
def test_a_spool_overrun_under_a_clock_that_is_years_off(make_cluster, years):
    cluster = make_cluster(spool_size="128K")
    node = cluster.nodes[0]
    rotate_sooner(node)
    with faults.FAULTS["a partition"].begin(cluster, node, None):
        for offset in (years * 365 * 86400, 0):
            node.set_clock(offset)
            time.sleep(2.5)  # libfaketime reads its file once a second, and an epoch is one
            node.burst(2000)
        wait_for(lambda: "the spool is full" in text_of(node.folder / "ship.log"))
        at_risk = node.written().keys()
    assert len(list(node.folder.glob("node.log.full.*.gz"))) > 3
    cluster.stop_producers()
    assert not cluster.settle(wanted=cluster.written().keys() - at_risk)
    assert cluster.settle(patience=1)
    run_remedies(cluster, cluster.gridlog("doctor"))
    assert cluster.written().keys() <= faults.archived(cluster)  # the store keeps no old sample
    wait_for(lambda: cluster.gridlog("doctor")["missing"] == [])


def test_a_full_archive_disk_with_a_loader_that_dies_after_the_rewind_has_passed(make_cluster):
    cluster = make_cluster(rewind="1s")
    centre, node = cluster.centres[0], cluster.nodes[0]
    with faults.full_disk(cluster):
        centre.signal("gridlog-load", signal.SIGSTOP)
        node.burst(200)
        size = sum(path.stat().st_size for path in node.spool.glob("*.spool"))
        bookmark = node.spool / "settled"
        wait_for(lambda: int(text_of(bookmark).split()[1]) > size - 20_000, seconds=60)
        centre.crash("gridlog-load")
    centre.start()
    check_doctor_and_remedy(cluster, cluster.unarchived)
