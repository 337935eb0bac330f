"""The options that select jobs tell nobody of jobs that they may not see."""

import json

import pytest

from support.lines import Store, Stream, T, iso
from support.server import NOW, job_lines

AS_OF = f"--now={iso(NOW)}"
ARRAY = {301: ("ann", "physics"), 302: ("bob", "biology")}
SEES = {"ann": {101, 301}, "bob": {102, 103, 302}, "cora": {101, 102, 301}, "eve": set(),
        "adam": {101, 102, 103, 104, 301, 302}, "olga": {101, 102, 103, 104, 301, 302}}

# What only the job 302, or only 103, has.
SECRETS = {"account": "biology", "partition": "part-302", "qos": "qos-302", "jobs": "302",
           "name": "secret-103", "application": "secret-103"}


@pytest.fixture(scope="module")
def filled(tmp_path_factory, module_environment):
    store, slurm = Store(tmp_path_factory.mktemp("store") / "gridlog.db"), Stream("ctl")
    store.load(*job_lines(), *(
        slurm.attempt(T + 300, job, T, "COMPLETED", started=T, ended=T + 300, cpus=4, user=user,
                      account=account, partition=f"part-{job}", qos=f"qos-{job}", array_job=300,
                      array_task=job) for job, (user, account) in ARRAY.items()))
    return store


@pytest.mark.parametrize("who", SEES)
def test_no_option_reaches_a_hidden_job_and_no_sum_counts_one(server, who):
    everything = {"user": "ann,bob,nobody", "jobs": "101,102,103,104,300"}
    assert {job["job"] for job in server.ask("jobs", who, **everything)["jobs"]} == SEES[who]
    assert server.ask("waste", who, **everything)["total"]["jobs"] == len(SEES[who])
    folded = server.ask("jobs", who, fold="", total="")
    assert folded["total"]["core_seconds"] == 4 * 300 * len(SEES[who])
    assert sum(array["count"] for array in folded["arrays"]) == len(SEES[who] & set(ARRAY))


@pytest.mark.parametrize("who", SEES)
def test_what_only_hidden_jobs_have_is_as_unknown_as_what_none_has(server, who):
    for route in "jobs", "waste":
        reply = server.ask(route, who, **SECRETS, state="pending")
        if 302 in SEES[who]:
            assert reply["unknown"] == []
        else:
            absent = {option: f"9{value}" for option, value in SECRETS.items()}
            assert len(reply["unknown"]) == len(SECRETS)
            assert reply == server.ask(route, who, **absent, state="pending")
    said = server.client("jobs", "-u", "nobody", AS_OF, token=server.token(who)).stderr
    assert ("unknown to the store, among the jobs that you may see" in said) == (
        104 not in SEES[who])


@pytest.mark.parametrize("who", SEES)
def test_shares_are_shown_only_to_those_who_see_all(server, who):
    sees_all = SEES[who] == SEES["olga"]
    assert server.ask("usage", who)["partial"] == server.ask("waste", who)["partial"] != sees_all
    assert ("%" in server.client("usage", AS_OF, token=server.token(who)).stdout) == sees_all


def test_an_administrator_sees_all_only_of_their_own_cluster(server):
    assert server.ask("usage", "adam", cluster="beta")["partial"]


def test_me_is_whom_the_server_knows(server):
    def mine(token, status=0):
        return json.loads(server.client("jobs", "--me", "--json", AS_OF, token=token,
                                        status=status).stdout)

    assert {job["job"] for job in mine(server.token("bob"))["jobs"]} == SEES["bob"]
    assert mine(server.token("cora"))["jobs"] == mine(server.token("olga"))["jobs"] == []
    service = server.grant("--service", "grafana", "--role", "operator")["token"]
    assert "is no user" in mine(service, 1)["message"]


def test_a_local_time_is_the_client_s(server):
    reply = server.client("waste", "-S", "today", "--now=2026-06-01T12:00Z", "--json",
                          token=server.token("ann"), env={"TZ": "JST-9"}).stdout
    assert json.loads(reply)["start_time"] == "2026-05-31T15:00:00Z"
