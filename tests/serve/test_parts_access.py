"""A GPU's line names its job, and no route passes that on."""

import json

import pytest

from support.lines import Store, Stream, T, iso

JOBS = {7101: ("ann", "physics"), 7102: ("bob", "biology")}
SEES = {"ann": {7101}, "bob": {7102}, "cora": {7101}, "eve": set(), "adam": set(JOBS),
        "olga": set(JOBS)}


@pytest.fixture(scope="module")
def filled(tmp_path_factory, module_environment):
    store, node = Store(tmp_path_factory.mktemp("store") / "gridlog.db"), Stream()
    store.load(*(line for minor, (job, (user, account)) in enumerate(JOBS.items()) for line in [
        Stream("ctl").attempt(T + 60, job, T, "COMPLETED", started=T, ended=T + 60, cpus=4,
                              user=user, account=account, nodes=1, node_list="n1"),
        node.job(T + 60, job, T, incarnation=job, gpus=1, traffic_how=2),
        node.line("gpu", T + 60, 60, uuid=f"GPU-{minor}", minor=minor, job=job, busy_pct=minor)]),
        node.line("filesystem", T + 60, 60, type="nfs", name="s:/home", read_bytes=1))
    return store


@pytest.mark.parametrize("who", SEES)
def test_everyone_sees_the_cards_and_nobody_the_jobs_on_them(server, who):
    period = {"part": "gpu", "start": iso(T), "end": iso(T + 120)}
    metrics = server.ask("nodes", who, 400, metric="job", **period)["message"].split(" are ")[1]
    reply = server.ask("nodes", who, metric=metrics, **period)
    assert len(reply["nodes"]) == 2 and "710" not in json.dumps(reply)


@pytest.mark.parametrize("who", SEES)
def test_a_job_s_detail_is_for_those_who_see_it_and_has_no_other_s_parts(server, who):
    for minor, job in enumerate(JOBS):
        status = 200 if job in SEES[who] else 404
        reply = server.ask(f"job/{job}", who, status, detail="", series="")
        for attempt in reply.get("attempts", []):
            assert [card["minor"] for card in attempt["detail"]["gpus"]] == [minor]
            plotted = attempt["series"]["parts"]["gpus"]["nodes"]
            assert [card["minor"] for card in plotted] == [minor]
            assert attempt["detail"]["filesystems"] == []
        assert str(7101 + 7102 - job) not in json.dumps(reply)
