"""Alerts to administrators when the doctor's verdict changes."""

import pytest

from support.lines import Stream, T, pick


@pytest.fixture
def heard(site, store):
    site.configure(alerts=None, pipeline=None, administrators="hpc@example.org, ops@example.org")
    nodes = {host: Stream(host) for host in ("n1", "n2")}

    def at(minute, *hosts):
        store.load(*(nodes[host].node(T + 60 * minute) for host in hosts))
        return [mail["Subject"] for mail in site.notify(T + 60 * minute + 5)]

    at.nodes = nodes
    return at


def test_each_change_of_the_verdict_is_told_once(site, heard):
    assert heard(0, "n1", "n2") == []
    assert heard(10, "n1") == ["[gridlog] Pipeline warning: n2 of alpha: silent for 10m05s"]
    assert heard(15, "n1") == []
    [critical] = heard(30)
    assert critical.startswith("[gridlog] Pipeline critical: n[1-2] of alpha")
    assert heard(35) == []
    assert heard(40, "n1", "n2") == ["[gridlog] The pipeline is well again"]
    assert heard(41, "n1", "n2") == []
    assert len(heard(50, "n2")) == 1
    assert [pick(event, "event", "status") for event in site.events()] == [
        ["pipeline", "warning"], ["pipeline", "critical"], ["recovery", "ok"],
        ["pipeline", "warning"]]


def test_a_further_fault_is_told_while_an_old_one_lasts(heard):
    heard(0, "n1", "n2")
    assert len(heard(10, "n1")) == 1
    heard.nodes["n1"].node(T + 630)
    [subject] = heard(11, "n1")
    assert "n1 of alpha" in subject and heard(12, "n1") == []


def test_a_site_can_ask_for_critical_faults_alone(site, heard):
    site.configure(alerts=None, pipeline="critical", administrators="hpc@example.org")
    assert heard(0, "n1", "n2") == heard(10, "n1") == []
    assert len(heard(30)) == 1
    assert heard(40, "n1") == ["[gridlog] The pipeline is no longer critical"]


def test_a_store_that_cannot_be_read_is_told_once(site, store, heard):
    heard(0, "n1", "n2")
    away = store.path.rename(site.folder / "away")
    [mail] = site.notify(T + 10, status=1)
    assert "Pipeline critical" in mail["Subject"] and str(store.path) in mail.plain
    assert mail.arguments[2:] == ["hpc@example.org", "ops@example.org"]
    assert site.notify(T + 20, status=1) == []
    away.rename(store.path)
    assert heard(1, "n1", "n2") == ["[gridlog] The pipeline is well again"]
