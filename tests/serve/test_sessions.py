"""Login links, cookies and Sign out."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import wait_for
from support.server import Server

MOST_EACH = 32


def new_link(server, *flags):
    return server.grant(*flags or ["--user=ann"])["link"].removeprefix(server.url)


def sign_in(server, link, **options):
    """The cookie, or None."""
    return server.fetch(link, **options).headers.get("Set-Cookie", "").split(";")[0] or None


def name_of(server, cookie):
    return json.loads(server.fetch("/api/v1/me", headers={"Cookie": cookie}).body).get("name")


def sign_out(server, cookie):
    assert server.fetch("/logout", method="POST", headers={"Cookie": cookie}).status == 200


@pytest.mark.parametrize("flag", ["--user=ann", "--service=ann"])
def test_sign_out_ends_the_link_and_the_cookie_also_over_a_restart(filled, tmp_path, flag):
    with Server(tmp_path, filled.path).start() as server:
        link, other, unused = new_link(server, flag), new_link(server), new_link(server)
        cookie, other_cookie = sign_in(server, link), sign_in(server, other)
        assert name_of(server, cookie) == "ann"
        sign_out(server, cookie)
        assert (sign_in(server, link), name_of(server, cookie)) == (None, None)
        assert b"works once" in server.fetch(link).body
        sign_out(server, cookie)
    with server.start():
        assert sign_in(server, link, headers={"Cookie": cookie}) is None
        assert (name_of(server, cookie), sign_in(server, other)) == (None, None)
        assert name_of(server, other_cookie) == name_of(server, sign_in(server, unused)) == "ann"


def test_of_many_browsers_that_open_a_link_one_gets_in(server):
    link = new_link(server)
    assert sign_in(server, link, method="HEAD") is None
    with ThreadPoolExecutor(8) as pool:
        [cookie] = filter(None, pool.map(lambda _: sign_in(server, link), range(8)))
    assert server.fetch(link, headers={"Cookie": cookie}).status == 303
    assert name_of(server, cookie) == "ann"


def test_a_link_a_cookie_and_a_token_do_not_stand_in_for_each_other(server):
    granted = server.grant("--user=ann")
    link = granted["link"].removeprefix(server.url)
    cookie = sign_in(server, link)
    of_link, of_cookie, token = link.split("=")[1], cookie.split("=")[1], granted["token"]
    assert [server.fetch("/api/v1/me", token=each).status
            for each in (of_link, of_cookie, token)] == [401, 401, 200]
    assert [name_of(server, f"gridlog={each}") for each in (of_link, of_cookie, token)] == [
        None, "ann", None]
    sign_out(server, cookie)
    assert not any(sign_in(server, f"/login?token={each}") for each in (of_link, of_cookie, token))
    assert server.fetch("/api/v1/me", token=token).status == 200


def test_a_login_ends_the_session_whose_cookie_it_replaces(server):
    first = sign_in(server, new_link(server))
    second = sign_in(server, new_link(server, "--user=bob"), headers={"Cookie": first})
    assert (name_of(server, first), name_of(server, second)) == (None, "bob")


def test_a_service_s_session_ends_when_it_is_revoked(server):
    cookie = sign_in(server, new_link(server, "--service=wall"))
    assert name_of(server, cookie) == "wall"
    server.grant("--revoke=wall")
    assert name_of(server, cookie) is None


def test_one_user_s_links_and_sessions_are_bounded_and_push_out_nobody_else_s(filled, tmp_path):
    def files(pattern):
        return len(list((tmp_path / "keys").glob(pattern)))

    with Server(tmp_path, filled.path).start() as server:
        brief = server.grant("--user=cyd", "--expires=1s")["token"]
        others = new_link(server, "--user=anna", "--expires=1h")
        cookies = [sign_in(server, new_link(server, "--user=ann", f"--expires={hours + 1}h"))
                   for hours in range(MOST_EACH + 1)]
        wait_for(lambda: server.fetch("/api/v1/me", token=brief).status == 401, "the expiry")
        links = [new_link(server) for _ in range(MOST_EACH + 1)]
        assert (files("*~ann~*"), files("*~cyd~*")) == (2 * MOST_EACH, 0)
        assert [name_of(server, cookie) for cookie in cookies] == [None] + ["ann"] * MOST_EACH
        assert sign_in(server, links[-1]) and sign_in(server, others)


def test_a_browser_is_sent_on_to_be_told_why_its_link_is_refused(server):
    link = new_link(server)
    assert sign_in(server, link)
    for target, reason in (link, "used"), (link[:-1], "invalid"), ("/login", "invalid"):
        reply = server.fetch(target, headers={"Accept": "text/html,*/*"})
        assert (reply.status, reply.headers["Location"]) == (303, f"./#/login/{reason}")
        assert "Set-Cookie" not in reply.headers and server.fetch(target).status == 401
