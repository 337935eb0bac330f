"""`top` and `hosts --suspect` tell nobody of jobs that they may not see."""

import json
import re

import pytest

from support.lines import Store, T, iso
from support.running import finished, running, scratch

JOBS = {7001: ("ann", "physics"), 7002: ("bob", "physics"), 7003: ("bob", "biology"),
        7004: ("cyd", "geology")}
SEES = {"ann": {7001}, "bob": {7002, 7003}, "cora": {7001, 7002}, "eve": set(), "adam": set(JOBS),
        "olga": set(JOBS)}


@pytest.fixture(scope="module")
def filled(tmp_path_factory, module_environment):
    store = Store(tmp_path_factory.mktemp("store") / "gridlog.db")
    store.load(*finished(["dan", "fay", "gus", "dan"], first=301, n1={"gflops": 40}))
    for number, (job, (user, account)) in enumerate(JOBS.items()):
        store.load(*running(job, [f"m{number}"], command=f"secret-{job}",
                            attempt={"user": user, "account": account}), *scratch(f"m{number}", 50))
    return store


def ask(server, route, who, **parameters):
    return server.ask(route, who, now=iso(T + 10), **parameters)


@pytest.mark.parametrize("who", SEES)
def test_top_has_only_the_caller_s_jobs_and_a_share_is_of_the_whole(server, who):
    seen = SEES[who]
    for by in "job", "user", "filesystem":
        reply = ask(server, "top", who, by=by)
        text = json.dumps(reply)
        assert reply["partial"] == (seen != set(JOBS))
        assert set(re.findall(r"\b700\d\b", text)) <= set(map(str, seen))
        assert set(re.findall(r"\b(?:ann|bob|cyd)\b", text)) == {JOBS[job][0] for job in seen}
        if by != "filesystem":
            assert reply["total"]["jobs"] == (reply["total"]["cores"] or 0) / 8 == len(seen)
    shares = {job["job"]: job["share_pct"] for job in reply["rows"][0]["jobs"]}
    assert shares == dict.fromkeys(seen, 25)
    assert bool(ask(server, "top", who, application="secret-7004")["unknown"]) == (7004 not in seen)


@pytest.mark.parametrize("who", SEES)
def test_all_see_the_suspect_but_only_administrators_the_jobs_that_it_rests_on(server, who):
    reply = ask(server, "hosts", who, suspect="")
    [host] = reply["hosts"]
    assert (host["host_id"], host["users"]) == ("n1", 3)
    assert host["evidence"][0]["examples"] == ([304, 303, 302] if who in ("adam", "olga") else [])
    assert not re.search(r"\b(?:dan|fay|gus)\b", json.dumps(reply))
