"""Signing in and out, in one tab and in two."""

import contextlib
import time
from datetime import datetime

import pytest

from support import wait_for
from support.server import NOW, job_lines

JOBS = f"#/jobs?cluster=alpha&now={NOW}"
SIGNED_OUT = ["You are signed out"]


@pytest.fixture(scope="module")
def store(site):
    return site.store(*job_lines())


@pytest.fixture
def page(page):
    yield page
    assert all("status of 401" in error for error in page.errors())
    page.leave()


@contextlib.contextmanager
def another_tab(page):
    first = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    try:
        yield
    finally:
        page.driver.close()
        page.driver.switch_to.window(first)


def sign_out(page):
    page.driver.find_element("xpath", "//button[.='Sign out']").click()


def listed(page):
    return sorted(page.texts("[data-name=jobs] td:first-child"))


def test_an_open_tab_follows_a_sign_in_and_a_sign_out_in_another(page, server):
    page.go(JOBS)
    assert listed(page) == ["101", "102", "103", "104"]
    page.run("window.ofTheFormerUser = true")
    with another_tab(page):
        page.log_in(server, "ann")
    wait_for(lambda: listed(page) == ["101"], "ann's jobs")
    assert page.texts(".account .user") == ["ann"] and "your own jobs" in page.texts("main")[0]
    assert page.run("return window.ofTheFormerUser") is None

    with another_tab(page):
        page.driver.get(server.url)
        page.settle()
        sign_out(page)
        wait_for(lambda: page.texts(".empty h2") == SIGNED_OUT, "the sign-out")
    wait_for(lambda: page.texts(".empty h2") == SIGNED_OUT, "the first tab")
    assert page.texts(".account .user") == listed(page) == []


def test_a_sign_out_that_fails_says_so(page, server):
    session, = (server.folder / "keys").glob("session~user~olga~*")
    session.unlink()
    session.mkdir()
    sign_out(page)
    message = wait_for(lambda: page.texts(".notice.red"), "the message")[0]
    assert "still signed in" in message and "cannot sign you out" in message
    page.update()
    assert page.texts(".notice.red") == [message] and page.texts(".account .user") == ["olga"]
    assert ["status of 503" in error for error in page.errors()] == [True]
    session.rmdir()


@pytest.mark.slow
def test_a_link_that_is_refused_is_explained_by_the_dashboard(page, server):
    brief = server.grant("--user=ann", "--expires=1s")
    sign_out(page)
    wait_for(lambda: page.texts(".empty h2") == SIGNED_OUT, "the sign-out")
    wait_for(lambda: time.time() > datetime.fromisoformat(brief["expires"]).timestamp(), "expiry")
    for link, cause in (brief["link"], "has expired"), (page.link, "works once"), (
            page.link[:-9], "cut short"):
        page.driver.get(link)
        page.settle()
        assert cause in page.texts(".notice")[0] and page.texts(".empty h2") == SIGNED_OUT


@pytest.mark.slow
def test_signing_in_leads_to_the_address_that_was_asked_for_once(page, server):
    address = f"#/job/201?cluster=beta&now={NOW}"
    page.driver.delete_all_cookies()
    page.go(address)
    assert page.texts(".empty h2") == SIGNED_OUT
    with another_tab(page):
        page.log_in(server, "ann")
        assert page.address == address
    wait_for(lambda: page.facts().get("Name") == "secret-201", "the first tab")
    page.log_in(server, "olga")
    assert page.address == "#/?cluster=alpha"


@pytest.mark.slow
@pytest.mark.parametrize("site", ["nginx"], indirect=True)
def test_behind_nginx_a_password_signs_in(page, site):
    page.leave()
    page.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    with site.serve(site.store(*job_lines())) as server:
        # The browser then knows the password, but sends it elsewhere only when it is asked.
        page.driver.get(f"{server.url.replace('://', '://ann:right@')}/api/v1/job/101")
        page.driver.get(f"{server.url}/{JOBS}")
        wait_for(lambda: listed(page) == ["101"], "ann's jobs")
        assert "Sign out" not in page.texts("button")
        page.leave()
