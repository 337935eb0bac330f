"""Who reads what, for each route and role."""

import json
import re

import pytest

from support import TOP, run
from support.lines import DAY, T, Store, Stream, iso
from support.server import JOBS, NOW, RANGE, Server, job_lines

SEES = {"ann": {101, 201}, "bob": {102, 103}, "stranger": set(), "cora": {101, 102},
        "adam": {101, 102, 103, 104}, "olga": set(JOBS)}
ROUTES = [path.removeprefix("/api/v1/")
          for path, item in json.loads((TOP / "docs/openapi.json").read_text())["paths"].items()
          if path.startswith("/api/v1/") and "get" in item]
PRIVATE = r"secret-\d+|\b(?:ann|bob|cyd|nobody|physics|optics|\w+ology)\b"
both_engines = pytest.mark.parametrize("filled", ["sqlite", "postgres"], indirect=True)
every_role = pytest.mark.parametrize("who", SEES)


def questions():
    for route in ROUTES:
        if route == "job/{id}":
            yield from ((f"job/{job}", {}) for job in JOBS)
        elif route in ("series", "nodes"):
            yield route, RANGE
        else:
            yield route, {}
    yield "usage", {"by": "user"}
    yield from (("waste", {"by": by}) for by in ("account", "job"))
    yield from ((f"job/{own}", {"compare": other, "series": ""})
                for own, other in ((101, 103), (102, 101), (201, 202)))
    yield from (("jobs", {"user": user}) for user in ("ann", "bob", "cyd"))


@both_engines
@every_role
def test_no_route_names_a_job_user_or_account_that_is_not_the_caller_s(server, who):
    check_every_route(server, who, SEES[who])


def check_every_route(server, who, jobs):
    for cluster in "alpha", "beta":
        seen = {job for job in jobs if JOBS[job][0] == cluster}
        allowed = {word for job in seen for word in (f"secret-{job}", *JOBS[job][1:])}
        found = set()
        for route, parameters in questions():
            query = "&".join(f"{key}={value}" for key, value in
                             {**parameters, "cluster": cluster, "now": iso(NOW)}.items())
            text = server.fetch(f"/api/v1/{route}?{query}", who).body.decode()
            if route != "me":
                found |= set(re.findall(PRIVATE, text))
        assert found == allowed


@both_engines
@every_role
def test_another_s_job_is_answered_like_one_that_never_was(server, who):
    for job, (cluster, *_) in JOBS.items():
        is_seen = job in SEES[who]
        reply = server.ask(f"job/{job}", who, 200 if is_seen else 404, cluster=cluster)
        if is_seen:
            assert reply["attempts"][0]["measured"]["cpu_seconds"] == 300
        else:
            unknown = server.ask("job/999", who, 404, cluster=cluster)
            assert json.dumps(reply) == json.dumps(unknown).replace("999", str(job))
        state = server.ask("stats", who, cluster=cluster, wait=job)["batch_state"]
        assert state == ("done" if is_seen else "unknown")


@both_engines
@pytest.mark.parametrize("who, by, groups", [
    ("ann", "account", {"physics": 1}), ("bob", "account", {"physics": 1, "biology": 1}),
    ("bob", "user", {"bob": 2}), ("cora", "account", {"physics": 2}),
    ("cora", "user", {"ann": 1, "bob": 1}), ("stranger", "user", {}),
    ("adam", "account", {"physics": 2, "biology": 1, "geology": 1})])
def test_usage_sums_only_the_caller_s_part(server, who, by, groups):
    usage = server.ask("usage", who, by=by)
    for column, each in dict(batches=1, results=1, outcomes_success=1, core_seconds=1200).items():
        assert dict(zip(usage["keys"], usage[column])) == {
            key: jobs * each for key, jobs in groups.items()}
    assert server.ask("usage", who, by=by, now=iso(T - 1))["keys"] == []


@both_engines
@every_role
def test_waste_ranks_and_sums_only_the_caller_s_jobs(server, who):
    seen = {str(job) for job in SEES[who] if JOBS[job][0] == "alpha"}
    waste = server.ask("waste", who, by="job", cluster="alpha")
    assert {group["key"] for group in waste["groups"]} == seen
    assert waste["total"]["jobs"] == 4 * waste["total"]["wasted_core_hours"] == len(seen)


def test_a_comparison_does_not_reach_another_s_job(server):
    assert server.ask("job/102", "bob", compare=103)["compare"]["id"] == "103"
    assert "has no job '101'" in server.ask("job/102", "bob", 404, compare=101)["message"]


@every_role
def test_everyone_gets_the_whole_summary(server, who):
    for route, parameters in ("stats", {"cluster": "beta"}), ("series", RANGE), ("nodes", RANGE):
        assert server.ask(route, who, **parameters) == server.ask(route, "olga", **parameters)


def test_a_limit_does_not_tell_of_hidden_jobs(server):
    assert server.ask("jobs", "ann", limit=1)["has_more"] is False


def test_nothing_is_served_without_identity(server):
    for target in ["/metrics", "/api/v1/unknown", *(f"/api/v1/{route}" for route in ROUTES)]:
        reply = server.fetch(target, headers={"X-Remote-User": "olga"})
        assert reply.status == 401 and set(json.loads(reply.body)) == {"success", "message", "code"}
    assert server.fetch("/api/v1/token", method="POST").status == 401


def test_the_doctor_shows_raw_lines_and_files_to_operators_alone(tmp_path):
    store = Store(tmp_path / "db")
    store.load(*job_lines())
    run("gridlog", "load", "--db", store.path, "-",
        input=Stream("ctl", "beta").attempt(T, 7, T, "NO-STATE", name="secret-7") + "\n")
    with Server(tmp_path, store.path).start() as server:
        assert "secret-7" in json.dumps(server.ask("doctor", "olga", start=iso(T)))
        report = server.ask("doctor", "adam", start=iso(T))
        assert {host["cluster"] for host in report["hosts"]} == {"alpha"}
        assert not re.search(f"secret|{tmp_path}", json.dumps(report))
        server.ask("doctor", "adam", 403, cluster="beta")
        server.ask("doctor", "cora", 403)


def test_an_id_that_was_another_s_at_another_time_shows_only_the_caller_s_use(tmp_path):
    store, node, later = Store(tmp_path / "db"), Stream(), T + 90 * DAY
    store.load(*job_lines(),
               Stream("ctl").attempt(later, 102, later, "RUNNING", user="ann", started=later),
               node.job(T + 60, 300, T, uid=65534), node.job(T + 60, 301, T, uid=5000))
    with Server(tmp_path, store.path).start() as server:
        own = server.ask("job/102", "ann", now=iso(later + 1))
        assert (own["earlier_use"], len(own["attempts"])) == (None, 1)
        server.ask("job/102", "ann", 404)
        assert server.ask("job/300", "nobody")["attempts"][0]["state"] is None
        server.ask("job/301", "nobody", 404)


def test_a_task_s_batch_is_its_user_s_and_counts_for_each_account_s_coordinator(tmp_path):
    store, node = Store(tmp_path / "db"), Stream()
    store.load(node.task(T + 1, "a", user="ann", uid=1, batch="run", account="biology"),
               node.task(T + 2, "b", user="ann", uid=1, batch="run", account="physics"),
               node.task(NOW, "c", user="bob", uid=2, batch="run", state="running"))
    with Server(tmp_path, store.path).start() as server:
        assert [server.ask("stats", who, wait="run")["batch_state"]
                for who in ("ann", "bob", "cyd")] == ["done", "active", "unknown"]
        assert {each["user"] for each in server.ask("job/run", "ann")["attempts"]} == {"ann"}
        usage = server.ask("usage", "cora", by="user")
        assert (usage["keys"], usage["batches"], usage["results"]) == (["ann"], [1], [1])


def listed(server, who, **parameters):
    return {job["job"] for job in server.ask("jobs", who, **parameters)["jobs"]}


def test_names_count_only_on_the_clusters_that_share_them(filled, tmp_path):
    access = {"clusters": "beta", "coordinators": "physics:cora"}
    with Server(tmp_path, filled.path, access).start() as server:
        assert (listed(server, "ann"), listed(server, "cora")) == ({201}, {202})
        assert not any(listed(server, who, cluster="alpha") for who in ("ann", "cora"))


@pytest.mark.parametrize("cluster, sees", [
    ("alpha", {"ann": {101}, "cyd": set(), "cora": {101, 102}, "bea": {202}}),
    (None, {"ann": set(), "cyd": set(), "cora": set(), "bea": {202}})])
def test_a_name_opens_another_cluster_s_jobs_only_by_a_setting(filled, tmp_path, cluster, sees):
    access = {"coordinators": "physics:cora, beta/physics:bea"}
    with Server(tmp_path, filled.path, access, cluster).start() as server:
        for who, jobs in sees.items():
            check_every_route(server, who, jobs)
        assert [each["role"] for each in server.ask("me", "ann")["clusters"]] == [
            "user" if cluster else "summary", "summary"]
    assert "jobs on the cluster beta; set [access] clusters" in server.log
    assert ("cluster alpha" in server.log) == (cluster is None)


def test_a_uid_opens_no_job_that_only_another_cluster_s_nodes_know(tmp_path):
    store = Store(tmp_path / "db")
    store.load(*(Stream("n1", cluster).job(T + 60, 300, T, uid=65534)
                 for cluster in ("alpha", "beta")))
    with Server(tmp_path, store.path, {}).start() as server:
        server.ask("job/300", "nobody", cluster="alpha")
        server.ask("job/300", "nobody", 404, cluster="beta")


def test_a_store_s_only_cluster_needs_no_setting_unless_the_centre_is_another_s(tmp_path):
    store, access = Store(tmp_path / "db"), {"coordinators": "physics:cora"}
    store.load(*(line for line in job_lines() if " cluster=beta " in line))
    with Server(tmp_path, store.path, access, cluster=None).start() as server:
        assert (listed(server, "ann"), listed(server, "cora")) == ({201}, {202})
        assert server.ask("me", "ann")["clusters"][0]["role"] == "user"
    assert "[access]" not in server.log
    with Server(tmp_path, store.path, access, cluster="alpha").start() as server:
        assert listed(server, "ann") == listed(server, "cora") == set()


def test_a_coordinator_sees_claimed_hours_apart_from_the_account_s_own(tmp_path):
    store = Store(tmp_path / "db")
    store.load(*job_lines(), Stream().task(T + 500, "a", T, user="eve", account="physics", cpus=99))
    with Server(tmp_path, store.path).start() as server:
        usage = server.ask("usage", "cora")
        assert (usage["core_seconds"], usage["core_seconds_claimed"]) == ([2400], [4 * 500])
        assert server.ask("waste", "cora")["total"]["core_hours"] == round(2400 / 3600, 4)
        assert [job["user"] for job in server.ask("jobs", "cora")["jobs"]
                if job["account_claimed"]] == ["eve"]


def test_roles_come_from_groups_and_from_files_that_may_change(filled, tmp_path):
    roles = tmp_path / "roles"
    roles.write_bytes(b"\xef\xbb\xbf# leads\r\n\r\nbiology:@nogroup, geology:cyd # both\r\n")
    with Server(tmp_path, filled.path, {"coordinators": roles}).start() as server:
        assert (listed(server, "nobody"), listed(server, "cyd")) == ({103, 104}, {104})
        roles.write_text("biology:cyd")
        assert (listed(server, "nobody"), listed(server, "cyd")) == ({104}, {103})
        roles.write_text("cyd")
        assert "roles" not in server.ask("jobs", "cyd", 503)["message"]
    assert "roles:1: 'cyd' is not [CLUSTER/]ACCOUNT:USER" in server.log


@pytest.mark.parametrize("access, cause", [
    ({"administrators": "adam"}, "'adam' is not CLUSTER:USER"),
    ({"coordinators": "/physics:cora"}, "cannot read /physics:cora"),
    ({"coordinators": "a'b:cora"}, "is not [CLUSTER/]ACCOUNT:USER"),
    ({"operators": "alpha:olga"}, "is not USER or @GROUP")])
def test_a_wrong_role_stops_the_start_and_is_named(filled, tmp_path, access, cause):
    complaint = Server(tmp_path, filled.path, access).refusal()
    assert cause in complaint and re.search(r"serve.conf:\d+: ", complaint)
