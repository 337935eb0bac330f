"""A report sums only the jobs that its caller may see, in the caller's own days."""

import json

import pytest

from support.lines import Store, Stream, T, iso
from support.server import NOW, Server, job_lines

AS_OF = f"--now={iso(NOW)}"
SEES = {"ann": {101}, "bob": {102, 103}, "cora": {101, 102}, "eve": set(),
        "adam": {101, 102, 103, 104}, "olga": {101, 102, 103, 104}}


@pytest.fixture(scope="module")
def filled(tmp_path_factory, module_environment):
    store = Store(tmp_path_factory.mktemp("store") / "gridlog.db")
    store.load(*job_lines(), Stream("ctl").listing(T, "n1", cpus=64, gpus=1, partitions="p"))
    return store


@pytest.mark.parametrize("who", SEES)
def test_nobody_reads_another_s_jobs(server, who):
    for options in {}, {"user": "ann,bob,nobody"}, {"jobs": "101,102,103,104"}, {
            "application": "*"}:
        reply = server.ask("report", who, by="application,user", **options)
        assert {row["application"] for row in reply["rows"]} == {f"secret-{job}"
                                                                 for job in SEES[who]}
        assert reply["total"]["core_hours"] == round(len(SEES[who]) / 3, 4)
    hidden, absent = (server.ask("report", who, application=name)
                      for name in ("secret-104", "none"))
    assert (hidden == absent) == (104 not in SEES[who])


@pytest.mark.parametrize("who", SEES)
def test_only_those_who_see_all_get_a_share_of_the_machine(server, who):
    sees_all = SEES[who] == SEES["olga"]
    reply = server.ask("report", who, by="day")
    assert reply["partial"] != sees_all and reply["total"]["capacity_core_hours"] > 0
    for row in reply["total"], *reply["rows"]:
        assert (row["allocated_pct"] is not None) == (
            row["gpu_allocated_pct"] is not None) == sees_all
    text = server.client("report", AS_OF, token=server.token(who)).stdout
    assert ("allocated" in text) == sees_all != (
        "only the jobs that you may see" in " ".join(text.split()))


@pytest.mark.parametrize("zone",
                         ["Pacific/Kiritimati", ":/usr/share/zoneinfo/Asia/Tokyo", "<-11>11", ""])
def test_days_and_months_are_the_client_s(server, filled, zone):
    remote = server.client("report", "--by=day", "--json", AS_OF, token=server.token("olga"),
                           env={"TZ": zone})
    local = filled.ask("report", by="day", now=NOW, config=server.config,
                       options={"env": {"TZ": zone}})
    assert json.loads(remote.stdout) == local
    assert local["start_time"].endswith("-01T00:00:00Z") == (zone == "")


def test_a_running_server_sees_a_change_of_the_applications(filled, tmp_path):
    names = tmp_path / "applications.conf"
    with Server(tmp_path, filled.path) as server:
        with open(server.config, "a") as config:
            config.write(f"[report]\napplications = {names}\n")
        server.start()
        for name in "First", "Second":
            names.write_text(f"{name} = secret-*\n")
            assert [row["application"]
                    for row in server.ask("report", "bob", by="application")["rows"]] == [name]
