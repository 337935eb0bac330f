"""The shipped config, in a real nginx. Only its paths and its address are changed."""

import base64
import contextlib
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import TOP, wait_for
from support.lines import Store, Stream, T
from support.pipeline import needs_root
from support.server import (Server, as_user, copy_for_anyone, free_port, job_lines,
                            make_certificate, munged)

pytestmark = needs_root
PREFIX = "/gridlog"
ODD_NAME = "a+b [1]/c:d%"

# Its `satisfy any` is a site's, which must not reach gridlog's location.
MAIN = """daemon off; user daemon; pid {folder}/nginx.pid; events {{}}
http {{
    access_log off; satisfy any; allow 127.0.0.1;
    {temporary}
    {site}
    server {{ listen 127.0.0.1:{careless}; location / {{
        proxy_pass http://unix:{folder}/proxy:/; proxy_set_header X-Remote-User $remote_user; }} }}
}}"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, port, careless):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    site = (TOP / "conf/nginx/gridlog.conf").read_text().replace(
        "listen 443", f"listen 127.0.0.1:{port}")
    for path in "/run/gridlog-serve/", "/etc/gridlog/", "/etc/nginx/":
        site = site.replace(path, f"{folder}/")
    assert f"127.0.0.1:{port}" in site
    hashed = subprocess.check_output(["openssl", "passwd", "-apr1", "right"], text=True)
    (folder / "gridlog.htpasswd").write_text(f"ann:{hashed}root:{hashed}")
    (folder / "nginx.conf").write_text(MAIN.format(
        folder=folder, site=site, careless=careless,
        temporary="".join(f"{kind}_temp_path {folder}/{kind}.tmp;"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))))
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_listening(port), "nginx")
            assert process.poll() is None
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def portal(module_environment):
    with tempfile.TemporaryDirectory() as name:
        folder, port, careless = Path(name), free_port(), free_port()
        folder.chmod(0o755)
        store = Store(folder / "db")
        store.load(*job_lines(), Stream().task(T, "a", user="nobody", name=ODD_NAME))
        (folder / "web").mkdir()
        (folder / "web/index.html").write_text("the dashboard")
        server = Server(folder, store.path, url=f"https://127.0.0.1:{port}{PREFIX}",
                        proxy_socket=folder / "proxy", proxy_group="daemon", web=folder / "web",
                        authority=make_certificate(folder)[0], stream_port=0)
        server.careless = careless
        with munged(folder), server.start(), nginx(folder, port, careless):
            yield server


def fetch(portal, target, prefix=PREFIX, **options):
    context = ssl.create_default_context(cafile=portal.folder / "https.pem")
    return portal.fetch(prefix + target, **options,
                        via=http.client.HTTPSConnection("127.0.0.1", portal.port, context=context))


def basic(pair, scheme="Basic"):
    return {"Authorization": f"{scheme} {base64.b64encode(pair.encode()).decode()}"}


def test_a_right_password_signs_in_and_a_browser_is_asked_for_it(portal):
    for user in "ann", "root":
        me = json.loads(fetch(portal, "/api/v1/me",
                              headers={**basic(f"{user}:right"), "X-Remote-User": "olga"}).body)
        assert (me["name"], me["role"], me["identified_by"]) == (user, "user", "proxy")
    assert 'Basic realm="gridlog"' in fetch(portal, "/api/v1/me").headers.get_all(
        "WWW-Authenticate")


@pytest.mark.parametrize("headers", [
    {}, basic("ann:wrong"), basic("ann:"), basic("olga:right"), basic(":right"),
    basic("olga:x", "basic"), basic("olga:x", "Bearer"), basic("olga:x", "MUNGE"),
    {"X-Remote-User": "olga"}, {"X-Remote-User": "olga", "Authorization": "Bearer x"},
    {**basic("olga:x"), "Cookie": "gridlog=x"}], ids=str)
def test_nobody_gets_in_by_naming_a_user(portal, headers):
    for target in "/api/v1/me", "/api/v1/jobs", "/metrics", "/login":
        assert fetch(portal, target, headers=headers).status == 401
    assert fetch(portal, "/api/v1/me", prefix="/%67ridlog", headers=headers).status in (401, 404)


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
    reply = fetch(portal, "/metrics", token=portal.grant("--service=prometheus")["token"])
    assert reply.status == 200 and b"gridlog_pipeline_status" in reply.body


def test_a_login_link_opens_the_dashboard_until_sign_out(portal):
    link = portal.grant("--user=bob")["link"].removeprefix(portal.url)
    reply = fetch(portal, link)
    assert (reply.status, reply.headers["Location"]) == (303, "./")
    headers = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}
    assert fetch(portal, "").headers["Location"].endswith(f"{PREFIX}/")
    assert fetch(portal, "/", headers=headers).body == b"the dashboard"
    assert json.loads(fetch(portal, "/api/v1/me", headers=headers).body)["name"] == "bob"
    assert fetch(portal, "/logout", method="POST", headers=headers).status == 200
    assert [fetch(portal, each, headers=headers).status for each in ("/api/v1/me", link)] == [
        401, 401]


def test_the_live_stream_stays_on_its_own_port(portal):
    with socket.create_connection(("127.0.0.1", portal.stream_port), timeout=60) as client:
        with client.makefile() as frames:
            assert json.loads(frames.readline())["results_done"] == 7


def test_a_proxy_that_passes_on_a_name_whose_password_it_never_checked_is_refused(portal):
    reply = portal.fetch("/api/v1/me", headers=basic("olga:anything"),
                         via=http.client.HTTPConnection("127.0.0.1", portal.careless))
    assert reply.status == 403 and b"nginx/gridlog.conf" in reply.body
