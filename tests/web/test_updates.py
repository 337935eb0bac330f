"""A page says whether it is up to date, and an update leaves the reader where they were."""

import contextlib
import signal

import pytest

from support import wait_for
from support.browser import DOWN, ENTER, LEFT
from support.lines import T, Stream
from support.server import NOW, job_lines

RANGE = f"cluster=alpha&from={T}&to={NOW}"


def node_lines(host, pct):
    node = Stream(host)
    return [node.node(T + 60 * i + 30, cpus=4, cpu_busy_pct=pct + i) for i in range(10)]


@pytest.fixture(scope="module")
def store(site):
    return site.store(*job_lines(), *node_lines("c1", 10), *node_lines("c2", 20))


def status(page):
    return page.texts(".live")[0].split(" · ")[0]


@contextlib.contextmanager
def hanging(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def skip_until(page, text, selector=".alert"):
    wait_for(lambda: page.skip(15) or text in "".join(page.texts(selector)), text)


def test_a_server_that_hangs_ends_live_and_the_page_recovers_with_it(page, server):
    page.go(f"#/jobs?{RANGE}")
    assert status(page) == "Live"
    with hanging(server):
        skip_until(page, "slow to answer")
        assert status(page) == "Out of date" and page.table("jobs")
        skip_until(page, "timed out")
    page.update()
    assert status(page) == "Live" and page.texts(".alert .notice") == []

    with hanging(server):
        page.run("location.hash = '#/nodes'")
        skip_until(page, "The server does not answer", ".empty h2")


def test_selected_text_pauses_the_updates_and_that_is_said(page):
    from selenium.webdriver import ActionChains
    page.go(f"#/node/c1?{RANGE}")
    ActionChains(page.driver, duration=0).double_click(page.find(".facts .badge")).perform()
    wait_for(lambda: status(page) == "Paused while text is selected", "the pause")
    page.skip(60)
    assert page.run("return String(getSelection())") == page.texts(".facts .badge")[0]
    page.find(".live").click()
    page.update()
    assert status(page) == "Live"


def test_with_the_server_stopped_a_page_says_what_to_do(page, site, store):
    advice = "systemctl status gridlog-serve"
    with site.serve(store) as server:
        page.log_in(server, "olga")
        server.process.terminate()
        server.process.wait()
        skip_until(page, "cannot be updated")
        assert advice in page.texts(".alert .notice")[0] and status(page) == "Out of date"
        for tab in "Jobs", "Pipeline":
            page.follow(tab)
            assert page.texts(".empty h2") == ["The server does not answer"]
            assert advice in page.texts(".empty")[0]
        if site.has_proxy:
            page.driver.refresh()
            assert advice in page.texts("body")[0]
        page.leave()


def test_the_map_s_cursor_stays_on_its_node_when_the_rows_move(page, store):
    page.go(f"#/nodes?hosts=c[1-3]&order=highest&{RANGE}")
    page.find(".plot").send_keys(DOWN, LEFT)
    assert page.texts(".tip :is(strong, b)") == ["c1", "18.0%"]
    store.load(*node_lines("c3", 30))
    page.update()
    assert [row["Node"] for row in page.table("nodes")] == ["c3", "c2", "c1"]
    assert page.texts(".tip:not([hidden]) :is(strong, b)") == ["c1", "18.0%"]
    page.press(ENTER)
    assert page.texts("h1") == ["Node c1"]


@pytest.mark.slow
def test_a_plot_s_cursor_stays_at_its_time(page):
    page.go(f"#/node/c2?{RANGE}")
    page.find(".plot").send_keys(LEFT * 3)
    page.update()
    assert page.texts(".tip:not([hidden]) b") == ["26.0%"]
    page.press(LEFT)
    assert page.texts(".tip b") == ["25.0%"]


def test_a_table_keeps_its_sideways_scroll_and_its_focused_job(page, store):
    scroll = "document.querySelector('.scroll:has([data-name=jobs])').scrollLeft"
    page.go(f"#/jobs?{RANGE}")
    with page.width(390):
        page.run(f"arguments[0].focus(); {scroll} = 200", page.find("td a[href^='#/job/102']"))
        store.load(Stream("ctl").attempt(T + 400, 105, T + 60, "CANCELLED", ended=T + 400))
        page.update()
        assert page.table("jobs")[0]["Job"] == "105" and page.run(f"return {scroll}") == 200
    page.press(ENTER)
    assert page.texts("h1") == ["Job 102"]
