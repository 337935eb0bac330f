"""The Pipeline page, held to `gridlog doctor`."""

import pytest

from support.lines import T, Stream
from support.server import NOW


def minutes(host, cluster, numbers):
    stream = Stream(host, cluster)
    lines = [stream.node(T + 60 * minute) for minute in range(11)]
    return [lines[minute] for minute in numbers]


@pytest.fixture(scope="module")
def store(site):
    """Alpha is whole. In beta 25 hosts have lost a line, and 51 others are silent."""
    return site.store(*minutes("n1", "alpha", range(11)),
                      *(line for n in range(25) for line in minutes(f"a{n}", "beta", (0, 10))),
                      *(line for n in range(51) for line in minutes(f"z{n}", "beta", [0])))


def test_an_operator_sees_the_faults_of_every_cluster_with_silent_hosts_first(page, store, server):
    doctor = store.ask("doctor", now=NOW, config=server.config, status=1)
    faults = [f"{each['hosts']} of {each['cluster']}: {each['text']}"
              for each in doctor["problems"] if each["hosts"]]
    page.go(f"#/health?cluster=alpha&now={NOW}")
    assert page.texts(".finding.green") == []
    assert page.texts(".finding h2")[:4] == faults[:4]
    assert faults[0].startswith("z[0-50] of beta: silent") and len(faults) == 26
    assert (page.tiles()["Hosts heard"], page.tiles()["Lines missing"]) == ("26", "225")
    assert doctor["totals"] == {"heard": 26, "silent": 51, "expected": 337, "missing": 225,
                                "rejected": 0, "recovered": 0, "lag_seconds": None}
    assert {(row["Cluster"], row["State"], row["Lines received"])
            for row in page.table("hosts")} == {("beta", "Silent", "1")}
    assert [(row["Host"], row["Lines"]) for row in page.table("missing")] == [
        (gap["host_id"], "9") for gap in doctor["missing"][:10]]

    assert len(page.texts(".finding")) < 10
    page.follow("Show all")
    assert page.texts(".finding h2")[:26] == faults
    page.follow("z0")
    assert page.view[1]["cluster"] == "beta"


def test_an_administrator_is_told_of_their_cluster_and_sees_no_zero_for_what_is_hidden(page):
    page.log_in(page.server, "adam")
    page.go(f"#/health?now={NOW}")
    assert page.texts(".finding p") == ["No check found a fault on the cluster alpha."]
    assert list(page.tiles()) == ["Hosts heard", "Lines missing", "Greatest lag"]
    page.choose("Cluster", "beta")
    assert page.texts(".empty h2") == ["This page is for the cluster's administrators"]
