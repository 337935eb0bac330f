"""The server behind nginx, with the shipped config."""

import base64
import http.client
import json
import socket
import tempfile
from pathlib import Path

import pytest

from support.lines import Store, Stream, T
from support.nginx import PREFIX, behind_nginx
from support.pipeline import needs_root
from support.server import as_user, copy_for_anyone, job_lines, munged

pytestmark = needs_root
ODD_NAME = "a+b [1]/c:d%"


@pytest.fixture(scope="module")
def portal(module_environment):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        store = Store(folder / "db")
        store.load(*job_lines(), Stream().task(T, "a", user="nobody", name=ODD_NAME))
        (folder / "web").mkdir()
        (folder / "web/index.html").write_text("the dashboard")
        with munged(folder), behind_nginx(folder, store.path, web=folder / "web",
                                          stream_port=0) as server:
            yield server


def basic(pair, scheme="Basic"):
    return {"Authorization": f"{scheme} {base64.b64encode(pair.encode()).decode()}"}


def test_a_right_password_signs_in_and_a_browser_is_asked_for_it(portal):
    for user in "ann", "root":
        headers = {**basic(f"{user}:right"), "X-Remote-User": "olga"}
        me = json.loads(portal.fetch("/api/v1/me", headers=headers).body)
        assert (me["name"], me["role"], me["identified_by"]) == (user, "user", "proxy")
    assert 'Basic realm="gridlog"' in portal.fetch("/api/v1/me").headers.get_all(
        "WWW-Authenticate")
    held_off = portal.fetch("/api/v1/me", headers={"X-Requested-With": "gridlog"})
    assert held_off.status == 401 and "Basic" not in str(held_off.headers)


@pytest.mark.parametrize("headers", [
    {}, basic("ann:wrong"), basic("ann:"), basic("olga:right"), basic(":right"),
    basic("olga:x", "basic"), basic("olga:x", "Bearer"), basic("olga:x", "MUNGE"),
    {"X-Remote-User": "olga"}, {"X-Remote-User": "olga", "Authorization": "Bearer x"},
    {**basic("olga:x"), "Cookie": "gridlog=x"}], ids=str)
def test_nobody_gets_in_by_naming_a_user(portal, headers):
    for target in "/api/v1/me", "/api/v1/jobs", "/metrics", "/login":
        assert portal.fetch(target, headers=headers).status == 401
    assert portal.fetch("/api/v1/me", prefix="/%67ridlog", headers=headers).status in (401, 404)


def test_the_commands_work_by_munge_and_by_token(portal):
    def ask(*arguments, **options):
        return json.loads(portal.client(*arguments, "--json", program=program, **as_user(),
                                        **options).stdout)

    program = copy_for_anyone(portal.folder)
    token = ask("token")["token"]
    for options in {}, {"token": token}:
        assert {job["id"] for job in ask("jobs", **options)["jobs"]} == {"104", "a"}
        assert ask("job", ODD_NAME, **options)["attempts"][0]["name"] == ODD_NAME
        assert ask("jobs", "--hosts", ",".join(["n999"] * 2000), **options)["jobs"] == []


def test_prometheus_gets_the_metrics_with_its_token(portal):
    reply = portal.fetch("/metrics", token=portal.grant("--service=prometheus")["token"])
    assert reply.status == 200 and b"gridlog_pipeline_status" in reply.body


def test_a_login_link_opens_the_dashboard_until_sign_out(portal):
    link = portal.grant("--user=bob")["link"].removeprefix(portal.url)
    reply = portal.fetch(link)
    assert (reply.status, reply.headers["Location"]) == (303, "./")
    headers = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}
    assert portal.fetch("").headers["Location"].endswith(f"{PREFIX}/")
    assert portal.fetch("/", headers=headers).body == b"the dashboard"
    assert json.loads(portal.fetch("/api/v1/me", headers=headers).body)["name"] == "bob"
    assert portal.fetch("/logout", method="POST", headers=headers).status == 200
    assert [portal.fetch(each, headers=headers).status for each in ("/api/v1/me", link)] == [
        401, 401]


def test_the_live_stream_stays_on_its_own_port(portal):
    with socket.create_connection(("127.0.0.1", portal.stream_port), timeout=60) as client:
        with client.makefile() as frames:
            assert json.loads(frames.readline())["results_done"] == 7


def test_a_proxy_that_passes_on_a_name_whose_password_it_never_checked_is_refused(portal):
    reply = portal.fetch("/api/v1/me", headers=basic("olga:anything"), prefix="",
                         via=http.client.HTTPConnection("127.0.0.1", portal.careless))
    assert reply.status == 403 and b"nginx/gridlog.conf" in reply.body
