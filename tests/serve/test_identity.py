import hashlib
import http.client
import json
import os
import socket
import ssl
import stat
import subprocess
from urllib.parse import urlsplit

import pytest

from support import run, wait_for
from support.pipeline import NOBODY, needs_root
from support.server import (Server, UnixConnection, as_user, copy_for_anyone, make_certificate,
                            munged)


def who(reply):
    return json.loads(reply.body).get("name") if reply.status == 200 else reply.status


def test_the_login_link_sets_a_cookie_that_scripts_and_other_sites_cannot_use(server):
    link = urlsplit(server.grant("--user", "a+b@site")["link"])
    reply = server.fetch(f"{link.path}?{link.query}")
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    assert (link.port, reply.status, reply.headers["Location"]) == (server.port, 303, "./")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert who(server.fetch("/api/v1/me", headers={"Cookie": cookie})) == "a+b@site"
    assert "Max-Age=0" in server.fetch("/logout", method="POST").headers["Set-Cookie"]
    assert "Set-Cookie" not in server.fetch(f"{link.path}?{link.query}0").headers


def test_a_token_that_is_altered_anywhere_fails(server):
    token = server.token("ann")
    altered = [token[:at] + "01"[token[at] == "0"] + token[at + 1:] for at in range(len(token))]
    altered += [token[:-1], token + "~", token.upper(), token.replace("~ann~", "~olga~"), "~" * 999]
    assert {who(server.fetch("/api/v1/me", token=each)) for each in altered} == {401}
    assert who(server.fetch("/api/v1/me", token=token)) == "ann"


def test_a_token_expires(server):
    token = server.grant("--user=ann", "--expires=1s")["token"]
    wait_for(lambda: b"expired at" in server.fetch("/api/v1/me", token=token).body, "the expiry")
    assert server.fetch(f"/login?token={token}").status == 401
    assert "from 1s to 7d" in server.grant("--expires=8d", status=1)["message"].replace("1w", "7d")


def test_a_token_outlives_a_restart_and_is_no_good_at_another_server(server, tmp_path):
    with Server(tmp_path, server.db).start() as other:
        token = other.token("ann")
        assert who(server.fetch("/api/v1/me", token=token)) == 401
    with other.start():
        assert who(other.fetch("/api/v1/me", token=token)) == "ann"
    (tmp_path / "keys").chmod(0o755)
    assert "chmod 700" in other.refusal()


def test_a_token_cannot_get_another(server):
    assert server.fetch("/api/v1/token", "olga", method="POST").status == 403


@pytest.mark.parametrize("flags, jobs", [
    ((), [0, 0]), (("--role=administrator", "--cluster=beta"), [0, 2]),
    (("--role=operator",), [4, 2])])
def test_a_service_reads_by_its_role_and_not_by_its_name_until_it_is_revoked(server, flags, jobs):
    token = server.grant("--service=ann", *flags)["token"]
    assert server.fetch("/metrics", token=token).status == 200
    assert [len(json.loads(server.fetch(f"/api/v1/jobs?cluster={cluster}&now=2100-01-01",
                                        token=token).body)["jobs"])
            for cluster in ("alpha", "beta")] == jobs
    assert [each["name"] for each in server.grant("--list")["services"]] == ["ann"]
    assert "--revoke it" in server.grant("--service=ann", status=1)["message"]
    server.grant("--revoke=ann")
    assert server.fetch("/metrics", token=token).status == 401
    server.grant("--service=ann", *flags)
    assert server.fetch("/metrics", token=token).status == 401
    server.grant("--revoke=ann")


@pytest.mark.parametrize("flags, cause", [
    (("--service=../key",), "is not a name"), (("--revoke=../key",), "no service"),
    (("--user=o'hara",), "is not a name"), (("--role=operator",), "needs --service"),
    (("--service=s", "--role=administrator"), "--cluster"),
    (("--list", "--user=ann"), "choose one")])
def test_a_wrong_wish_for_a_token_is_refused(server, flags, cause):
    assert cause in server.grant(*flags, status=1)["message"]


@pytest.fixture
def munging(filled, short_dir):
    with munged(short_dir), Server(short_dir, filled.path,
                                   {"administrators": "beta:daemon"}).start() as running:
        yield running


@needs_root
def test_munge_tells_users_apart_with_no_password_and_no_database(munging, short_dir):
    def ask(*arguments, uid=NOBODY, status=0):
        return json.loads(munging.client(*arguments, "--json", program=program, status=status,
                                         **as_user(uid)).stdout)

    program, daemon = copy_for_anyone(short_dir), 1
    assert [job["job"] for job in ask("jobs")["jobs"]] == [104]
    assert len(ask("jobs", uid=0)["jobs"]) == 4
    assert "knows no user with the id 54321" in ask("jobs", uid=54321, status=1)["message"]
    assert who(munging.fetch("/api/v1/me", token=ask("token")["token"])) == "nobody"
    assert "only at the centre" in ask("token", "--user=root", status=1)["message"]
    assert "only administrators" in ask("token", "--service=s", status=1)["message"]

    munging.grant("--service=everything", "--role=operator")
    for flags in ("--role=operator",), ("--role=administrator", "--cluster=alpha"):
        assert "only what they may read" in ask("token", "--service=s", *flags, uid=daemon,
                                                status=1)["message"]
    ask("token", "--service=s", "--role=administrator", uid=daemon)
    assert [(each["name"], each["cluster"], each["made_by"])
            for each in ask("token", "--list", uid=daemon)["services"]] == [("s", "beta", "daemon")]
    ask("token", "--revoke=everything", uid=daemon, status=1)


def test_a_credential_is_good_once_for_one_request_to_one_server(munging, short_dir):
    def make(request=f"GET {munging.url}/api/v1/me", uid=os.geteuid()):
        payload = f"gridlog 1 {hashlib.sha256(request.encode()).hexdigest()}"
        restriction = [] if uid is None else [f"--restrict-uid={uid}"]
        return subprocess.check_output(["munge", f"-S{short_dir}/munge.sock", "-s", payload,
                                        *restriction], text=True).strip()

    def use(credential, target="/api/v1/me"):
        return munging.fetch(target, headers={"Authorization": f"MUNGE {credential}"})

    once = make()
    assert (use(once).status, use(once).status) == (200, 401)
    assert b"another request" in use(make(), "/api/v1/jobs").body
    assert b"another request" in use(make(), "/api/v1/me?cluster=beta").body
    assert b"another URL" in use(make(f"GET http://127.0.0.1:{munging.port + 1}/api/v1/me")).body
    assert b"server's user" in use(make(uid=None)).body
    assert b"server's user" in use(make(uid=os.geteuid() + 1)).body
    assert use("MUNGE:AAAA:").status == 401


def test_without_munge_the_client_says_what_else_would_do(server):
    assert "GRIDLOG_TOKEN" in server.client("stats", status=1).stderr


def test_only_the_proxy_s_socket_is_believed(filled, short_dir):
    def me(name, **options):
        return server.fetch("/api/v1/me", headers={"X-Remote-User": name},
                            via=UnixConnection(str(path)), **options)

    path = short_dir / "proxy"
    with socket.socket(socket.AF_UNIX) as left_by_a_crash:
        left_by_a_crash.bind(str(path))
    with Server(short_dir, filled.path, proxy_socket=path).start() as server:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert [json.loads(me(name).body)["role"] for name in ("adam", "root")] == [
            "administrator", "user"]
        assert [who(me("")), who(me("ann' OR 1=1")), who(me("", user="bob"))] == [401, 401, "bob"]
        assert who(server.fetch("/api/v1/me", headers={"X-Remote-User": "adam"})) == 401
        assert "in use" in server.refusal()
        assert who(me("ann")) == "ann"
    assert not path.exists()


@needs_root
def test_only_the_proxy_s_group_can_open_its_socket(filled, short_dir):
    def opens(uid):
        program = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
        return subprocess.run(["/usr/bin/python3", "-Sc", program, short_dir / "proxy"],
                              capture_output=True, **as_user(uid)).returncode == 0

    with Server(short_dir, filled.path, proxy_socket=short_dir / "proxy",
                proxy_group="daemon").start():
        assert (opens(1), opens(NOBODY)) == (True, False)


def test_an_address_that_is_not_loopback_needs_tls(filled, tmp_path):
    for address in "0.0.0.0:1", "[::]:1":
        assert "needs TLS" in Server(tmp_path, filled.path).refusal("--listen", address)


def test_tls_is_checked_by_the_client_and_marks_the_cookie(filled, tmp_path):
    pem, key = make_certificate(tmp_path)
    assert "a pair" in Server(tmp_path, filled.path, certificate=pem, private_key=pem).refusal()
    server = Server(tmp_path, filled.path, certificate=pem, private_key=key, authority=pem)
    with server.start():
        token = server.token("ann")
        assert "secret-101" in server.client("jobs", token=token).stdout
        assert "[serve] authority" in run("gridlog", "jobs", "--server", server.url, status=1,
                                          env={**os.environ, "GRIDLOG_TOKEN": token}).stderr
        secure = http.client.HTTPSConnection("127.0.0.1", server.port,
                                             context=ssl.create_default_context(cafile=pem))
        assert "; Secure" in server.fetch(f"/login?token={token}", via=secure).headers["Set-Cookie"]
        with pytest.raises((OSError, http.client.HTTPException)):
            server.fetch("/api/v1/me", token=token)
