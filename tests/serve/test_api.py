import gzip
import json
import re
import shutil
import subprocess
import time

import jsonschema
import pytest

from support import TOP, run, wait_for
from support.lines import T, Stream, iso
from support.server import NOW, RANGE, Server

SPEC = json.loads((TOP / "docs/openapi.json").read_text())
READS = [("stats", {}), ("stats", {"wait": 101}), ("series", RANGE),
         ("nodes", {**RANGE, "metric": ["cpu_busy_pct", "load1"], "hosts": "n[1-2]"}),
         ("usage", {"by": "user"}), ("jobs", {"sort": "id", "reverse": "", "limit": 2}),
         ("jobs", {"user": "ann,eve", "fold": "", "total": ""}), ("series", {}),
         ("nodes", {}), ("nodes", {"part": "gpu"}), ("job/102", {"detail": ""}),
         ("job/102", {}), ("job/102", {"series": "", "compare": 101}), ("waste", {"by": "job"}),
         ("top", {"by": "user"}), ("top", {"by": "filesystem"}), ("hosts", {"suspect": ""}),
         ("report", {"by": "partition,day"}),
         ("hosts", {"cluster": "beta"}), ("doctor", {"max-skew": "1m"})]


def as_arguments(route, parameters):
    flags = [f"--{name}={value}".rstrip("=") for name, values in parameters.items()
             for value in (values if isinstance(values, list) else [values])]
    return [*route.split("/"), *flags, f"--now={iso(NOW)}"]


def hold_to_spec(route, reply, status="200"):
    [operation] = SPEC["paths"]["/api/v1/" + re.sub("/.*", "/{id}", route)].values()
    response = operation["responses"].get(status, SPEC["components"]["responses"]["Refusal"])
    schema = response["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": SPEC["components"]}).validate(reply)
    described = SPEC["components"]["schemas"][schema["$ref"].split("/")[-1]]["properties"]
    assert set(reply) - set(reply.get("metrics", [])) <= set(described)


def steady(reply):
    return {key: value for key, value in reply.items() if key != "space"}


@pytest.mark.parametrize("route, parameters", READS)
def test_a_read_gives_the_command_s_json_as_the_description_has_it(server, route, parameters):
    reply = server.ask(route, "olga", **parameters)
    direct = run("gridlog", *as_arguments(route, parameters), "--json", "-c", server.config,
                 status=["ok", "warning", "critical"].index(reply.get("status", "ok")))
    assert steady(reply) == steady(json.loads(direct.stdout))
    hold_to_spec(route, reply)


@pytest.mark.parametrize("route, parameters", READS[:-1])
def test_the_client_prints_what_the_store_would(server, route, parameters):
    for form in [], ["--json"]:
        arguments = as_arguments(route, parameters) + form
        assert (server.client(*arguments, token=server.token("olga")).stdout
                == run("gridlog", *arguments, "-c", server.config).stdout)


def test_the_description_has_every_route_and_parameter(server):
    commands = re.findall(r"^  (\w+) ", run("gridlog", "--help").stdout, re.M)
    for command in commands:
        path = f"/api/v1/{command}" + "/{id}" * (command == "job")
        target = path.replace("{id}", "101")
        assert (server.fetch(target, "olga").status != 404) == (path in SPEC["paths"]), command
        # The flags of advise are not its route's; see test_remote_advice.py.
        if command != "advise" and (operation := SPEC["paths"].get(path, {}).get("get")):
            flags = re.findall(r"^  --([\w-]+)", run("gridlog", command, "--help").stdout, re.M)
            taken = {flag for flag in flags if b"is not a parameter" not in
                     server.fetch(f"{target}?{flag}=", "olga").body}
            assert taken == {each.get("name") or each["$ref"].split("/")[-1]
                             for each in operation["parameters"]} - {"id", "home"}, command
            assert command in {route.split("/")[0] for route, _ in READS}


def test_me_tells_the_role_on_each_cluster(server):
    me = server.ask("me", "cora")
    hold_to_spec("me", me)
    assert (me["name"], me["role"], me["cluster"]) == ("cora", "coordinator", "alpha")
    assert me["clusters"] == [{"name": "alpha", "role": "coordinator", "accounts": ["physics"]},
                              {"name": "beta", "role": "user", "accounts": []}]


@pytest.mark.parametrize("route, parameters, status, cause", [
    ("nodes", {"part": "fan"}, 400, "socket, gpu, port, filesystem"),
    ("series", {**RANGE, "start": iso(T - 6000), "bucket": 1}, 400, "the limit is 5000"),
    ("jobs", {"limit": "many"}, 400, "not a whole number"),
    ("jobs", {"db": "other.db"}, 400, "'db' is not a parameter"),
    ("jobs", {"operand": "101"}, 400, "'operand' is not a parameter"),
    ("hosts", {"retire": "n1"}, 400, "'retire' is not a parameter"),
    ("stats", {"now": "soon"}, 400, "--now"),
    ("job/101", {"submitted": "soon"}, 400, "--submitted"),
    ("job/101", {"bucket": 60}, 400, "add --series"),
    ("job/9", {}, 404, "has no job '9'")])
def test_a_wrong_question_is_refused_with_its_cause(server, route, parameters, status, cause):
    reply = server.ask(route, "olga", status, **parameters)
    assert cause in reply["message"]
    hold_to_spec(route, reply, str(status))


@pytest.mark.parametrize("route, parameters, status, code", [
    ("jobs", {"limit": "many"}, 400, "bad_request"), ("jobs", {"state": "odd"}, 400, "bad_request"),
    ("series", {**RANGE, "start": iso(T - 6000), "bucket": 1}, 400, "too_large"),
    ("stats", {"cluster": "gamma"}, 400, "not_found"), ("job/9", {}, 404, "not_found")])
def test_a_failure_has_one_code_by_every_way_of_asking(server, route, parameters, status, code):
    arguments = [*as_arguments(route, parameters), "--json"]
    assert server.ask(route, "olga", status, **parameters)["code"] == code
    for done in (run("gridlog", *arguments, "-c", server.config, status=1),
                 server.client(*arguments, token=server.token("olga"), status=1)):
        assert json.loads(done.stdout)["code"] == code


def test_the_server_s_own_refusals_have_codes(server):
    assert server.ask("stats", None, 401)["code"] == "unauthorized"
    assert server.ask("doctor", "ann", 403)["code"] == "forbidden"
    assert server.ask("nothing", "ann", 404)["code"] == "not_found"


def test_only_reading_methods_are_taken(server):
    for method in "POST", "PUT", "DELETE":
        reply = server.fetch("/api/v1/stats", "olga", method=method)
        assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD")
    assert server.fetch("/api/v1/stats", "olga", method="HEAD")[::2] == (200, b"")


def test_a_long_reply_is_packed_for_those_who_ask(server):
    target = f"/api/v1/series?start={iso(T)}&end={iso(T + 4000)}&bucket=1"
    packed = server.fetch(target, "ann", headers={"Accept-Encoding": "gzip, br"})
    assert gzip.decompress(packed.body) == server.fetch(target, "ann").body


def test_a_local_time_is_the_client_s(server):
    done = server.client("series", "--start=2026-07-01 12:00", "--end=2026-07-01 13:00",
                         "--bucket=1h", "--json", token=server.token("ann"), env={"TZ": "JST-9"})
    assert json.loads(done.stdout)["start_time"] == "2026-07-01T03:00:00Z"


def test_the_server_comes_from_a_flag_the_environment_or_the_config(server, tmp_path, monkeypatch):
    def jobs(*flags):
        reply = json.loads(run("gridlog", "jobs", "--json", *flags).stdout)
        return {job["job"] for job in reply["jobs"]}

    config = tmp_path / "conf"
    config.write_text(f"[grid]\ncluster = beta\n[store]\nserver = {server.url}/\n")
    monkeypatch.setenv("GRIDLOG_TOKEN", server.token("ann") + "\r\n")
    assert jobs("-c", config) == {201}
    assert jobs("-c", config, "--db", server.db) == {201, 202}
    monkeypatch.setenv("GRIDLOG_SERVER", server.url)
    assert jobs() == {101}


@pytest.mark.parametrize("arguments, cause", [
    (("load", "-"), "run it at the centre"), (("hosts", "--retire=n1"), "a server only reads"),
    (("stats", "--db=x"), "choose one of"), (("job", "102"), "has no job '102'"),
    (("hosts", "--hosts=" + "n1," * 6000), "limit of 16 KiB")])
def test_the_client_says_why_it_gets_nothing(server, arguments, cause):
    assert cause in server.client(*arguments, token=server.token("ann"), status=1).stderr


def test_the_client_names_a_url_that_will_not_do(server):
    def complaint(url):
        return server.client("stats", url=url, token=server.token("ann"), status=1).stderr

    assert "is not a URL" in complaint(f"127.0.0.1:{server.port}")
    assert "no such page" in complaint(f"{server.url}/elsewhere")
    # The server's own port, by an address that is not loopback's.
    assert "in the clear" in complaint(f"http://0.0.0.0:{server.port}")


def test_metrics_pass_promtool_and_agree_with_the_series(server):
    text = server.fetch(f"/metrics?now={iso(NOW)}", "ann").body.decode()
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert values['gridlog_outcomes_total{cluster="alpha",outcome="success"}'] == "4"
    assert values['gridlog_results_done_total{cluster="beta"}'] == "2"
    assert values['gridlog_lines_missing{cluster="alpha"}'] == "0"
    assert values['gridlog_sample_timestamp_seconds{cluster="beta"}'] == str(NOW - 5)
    assert not re.search(r"\b(ann|bob)\b|physics|secret", text)
    if not (promtool := shutil.which("promtool")):
        pytest.skip("promtool is not installed")
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_metrics_count_lost_and_rejected_lines_under_any_cluster_name(store, tmp_path):
    node = Stream("n1", 'a"b\\c\nd')
    lines = [node.node(time.time() - 9 + second) for second in range(4)]
    run("gridlog", "load", "--db", store.path, "-",
        input=f"{lines[0]}\n{lines[3]}\n{lines[1][:60]}\n")
    with Server(tmp_path, store.path).start() as server:
        wait_for(lambda: b"gridlog_pipeline_status" in server.fetch("/metrics", "ann").body)
        text = server.fetch("/metrics", "ann").body.decode()
    assert 'gridlog_lines_missing{cluster="a\\"b\\\\c\\nd"} 2\n' in text
    assert "gridlog_lines_rejected 1\n" in text and "gridlog_pipeline_status 0" not in text


def test_a_store_that_breaks_is_named_only_to_operators(store, tmp_path):
    store.load(Stream().node(T))
    with Server(tmp_path, store.path).start() as server:
        store.path.rename(tmp_path / "away")
        assert str(tmp_path) not in server.ask("stats", "ann", 503)["message"]
        assert str(store.path) in server.ask("stats", "olga", 503)["message"]
        assert server.ask("stats", "ann", 503)["code"] == "store_failed"
        (tmp_path / "away").rename(store.path)
        assert server.ask("stats", "ann")["total_hosts"] == 1
