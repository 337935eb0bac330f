"""The dashboard in a real browser, on a real server, held to the command line's figures."""

import base64
import math
import re
from urllib.parse import quote

import pytest

from support import run
from support.arrays import array_lines
from support.browser import DOWN, ENTER, LEFT, shows
from support.lines import T, Stream
from support.server import NOW

SIMULATED, MADE = f"cluster=simulated&now={NOW}", f"cluster=alpha&now={NOW}"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def made_lines():
    """In ten minutes a node is idle for two, is not heard for three, and is then half busy."""
    node, poller = Stream("n1"), Stream("ctl")
    busy = {0: 0, 1: 0, 5: 50, 6: 50, 7: 50, 8: 50, 9: 50}
    return [
        *(node.node(T + 60 * i + 30, cpus=4, cpu_busy_pct=pct) for i, pct in busy.items()),
        poller.attempt(T + 300, 7, T, "COMPLETED", user="ann", account=MARKUP, name=MARKUP, cpus=4,
                       started=T, eligible=T, ended=T + 300, nodes=1, node_list="n1"),
        poller.listing(T, "n1", drained=1, reason=MARKUP), poller.poll(NOW - 5)]


def wide_job_lines():
    """For two minutes, job 8 keeps as many CPUs busy on each of nine nodes as the node's number."""
    lines = [Stream("ctl").attempt(T + 120, 8, T, "COMPLETED", started=T, ended=T + 120, cpus=81,
                                   nodes=9, node_list="w[1-9]")]
    for n in range(1, 10):
        node, us = Stream(f"w{n}"), 60 * 10**6 * n
        lines += [node.job(T + 60 * i, 8, T, closed=i - 1, cpus=9, cpu_user_us=us,
                           total_user_us=i * us, cpu_system_us=0, total_system_us=0)
                  for i in (1, 2)]
    return lines


@pytest.fixture(scope="module")
def store(site, simulated_lines):
    return site.store(*simulated_lines, *made_lines(), *wide_job_lines(),
                      *(line.replace("cluster=alpha", "cluster=beta")
                        for line in array_lines(130, user="ann")))


def test_from_the_overview_to_a_job_the_figures_are_the_command_line_s(page, ask):
    page.go(f"#/?{SIMULATED}")
    stats, tiles = ask("stats"), page.tiles()
    assert [tiles[label] for label in ("Hosts online", "Running", "Waiting")] == [
        str(stats[key]) for key in ("online_hosts", "results_in_progress", "results_unsent")]
    done = ask("series", start="now-62m", end="now-1m", bucket=60)["results_done"]
    assert tiles["Throughput"] == str(done[60] - done[0]) != "0"
    minutes = math.ceil(60 * stats["results_unsent"] / (done[60] - done[0]))
    assert tiles["Queue drains in"] == "{} h {} min".format(*divmod(minutes, 60))
    assert page.texts(".card:has(canvas) h2") == [
        "Cores", "GPUs", "Queue", "Hosts", "Throughput", "Outcomes"]

    page.follow("Jobs")
    page.follow("Wasted core-h")
    listed = ask("jobs", start="now-24h", sort="waste", limit=25)["jobs"]
    assert [row["Job"] for row in page.table("jobs")] == [job["id"] for job in listed]
    for row, job in zip(page.table("jobs"), listed):
        assert shows(row["CPU"], job["cpu_pct"])
        assert shows(row["Wasted core-h"], job["wasted_core_hours"])
    assert page.texts("circle")

    page.follow(listed[0]["id"])
    (job,), tiles = ask("job", listed[0]["id"])["attempts"], page.tiles()
    assert page.texts(".finding h2") == [each["title"] for each in job["findings"]] != []
    assert job["findings"][0]["evidence"] in page.texts(".finding")[0]
    for label, key in ("CPU", "cpu_pct"), ("Memory", "mem_pct"), ("Time", "time_pct"):
        assert shows(tiles[label], job[key])
    assert shows(tiles["Arithmetic"], job["figures"]["gflops"]["value"])
    for row, host in zip(page.table("hosts"), job["hosts"], strict=True):
        assert row["Node"] == host["host_id"] and shows(row["CPU"], host["cpu_pct"])
    assert base64.b64decode(page.driver.print_page()).startswith(b"%PDF")

    asked = page.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert asked and all(url.startswith(page.server.url) for url in asked)


def test_an_array_s_page_sums_all_its_tasks_and_lists_more_on_request(page):
    page.go(f"#/job/1000?cluster=beta&now={NOW}")
    assert (page.tiles()["Tasks"], len(page.table("tasks"))) == ("130", 50)
    page.follow("Show more")
    assert [row["Job"] for row in page.table("tasks")] == [f"1000_{task}" for task in range(130)]


def test_a_user_who_sees_only_some_jobs_is_shown_no_share(page):
    page.go(f"#/usage?{MADE}")
    assert "Share" in page.table("usage")[0]
    page.log_in(page.server, "ann")
    page.go(f"#/usage?{MADE}")
    assert "Share" not in page.table("usage")[0]


def test_usage_and_waste_are_the_command_line_s(page, ask):
    page.go(f"#/usage?by=account&{SIMULATED}")
    waste, usage = ask("waste", by="account"), ask("usage", by="account")
    assert shows(page.tiles()["Core-hours wasted"], waste["total"]["wasted_core_hours"])
    for row, group in zip(page.table("waste"), waste["groups"], strict=True):
        assert row["Account"] == group["key"]
        assert shows(row["Wasted core-h"], group["wasted_core_hours"])
    held = {row["Account"]: row["Core-h"] for row in page.table("usage")}
    for account, seconds in zip(usage["keys"], usage["core_seconds"]):
        assert shows(held[account], seconds / 3600)


def test_a_wide_job_s_nodes_are_told_apart_on_a_map_that_zooms(page):
    page.go(f"#/job/8?{MADE}")
    assert page.texts(".section .key") == ["Greatest", "Median", "Least"]
    page.find(".plot:has(.heat)").send_keys(DOWN * 2, LEFT)
    assert page.texts(".tip :is(strong, b)") == ["w3", "3 CPUs"]
    page.press("+")
    assert "rows=1-6" in page.address and page.find(".heat canvas").get_attribute("height") == "5"


def test_markup_in_a_name_is_shown_as_text(page):
    for address in "job/7?", f"jobs?search={quote('<script>')}&", "usage?by=account&", "node/n1?":
        page.go(f"#/{address}{MADE}")
        assert MARKUP in page.texts("#content :is(td, dd)")
        assert page.texts("main :is(script, img)") == []


def test_a_gap_is_not_drawn_or_told_as_a_zero(page):
    page.go(f"#/nodes?hosts=n1&from={T}&to={NOW}&{MADE}")
    painted = page.run("""return [...document.querySelector(".heat canvas").getContext("2d")
        .getImageData(0, 0, 10, 1).data].filter((_, i) => i % 4 === 3).map(Boolean)""")
    assert painted == [True] * 2 + [False] * 3 + [True] * 5

    page.find(".plot").send_keys(ENTER)
    page.settle()
    assert page.texts("h1") == ["Node n1"]
    told, plot = [], page.find(".plot")
    for _ in range(9):
        plot.send_keys(LEFT)
        told[:0] = page.texts(".tip b")
    assert told == ["0%"] * 2 + ["not measured"] * 3 + ["50.0%"] * 4


def test_every_numeric_field_of_a_node_is_offered_as_a_metric(page):
    page.go(f"#/nodes?{MADE}")
    fields = [row.split("\t") for row in run("describe-fields", "listing").stdout.splitlines()]
    offered = page.run("return [...document.querySelector('[name=metric]')].map((o) => o.value)")
    assert sorted(offered) == sorted(
        name for kind, name, unit, *_ in fields if kind == "node" and unit != "text")


def test_a_drag_zooms_every_plot_and_is_kept_in_the_address(page):
    page.go(f"#/?range=1h&{SIMULATED}")
    width = page.find(".u-over").size["width"]
    page.drag(".u-over", width // 4)
    start, end = (int(re.search(rf"{key}=(\d+)", page.address)[1]) for key in ("from", "to"))
    assert (start, end) == pytest.approx((NOW - 1800, NOW - 900), abs=60)
    page.find(".plot").send_keys("-")
    assert "from=" not in page.address


def test_what_is_missing_or_forbidden_is_explained(page):
    for address, title in [
            ("jobs?search=nothing&", "No job matches"),
            ("node/n9?", "This cluster has no such node"),
            ("nodes?metric=gflops&", "No node measured this in this range"),
            ("nowhere?", "This address names no page")]:
        page.go(f"#/{address}{MADE}")
        assert page.texts(".empty h2") == [title]
    assert page.errors() == []

    page.log_in(page.server, "bob")
    page.go(f"#/job/7?{MADE}")
    assert page.texts(".empty h2") == ["Not found"]
    assert all("status of 404" in error for error in page.errors())


def test_claimed_hours_stand_apart(page, site):
    store = site.store(Stream("ctl").attempt(T, 7, T - 3600, "COMPLETED", account="phys", cpus=2,
                                             started=T - 3600, ended=T),
                       Stream().task(T, "a", T - 3600, account="phys", cpus=50))
    with site.serve(store) as server:
        page.log_in(server, "olga")
        page.go(f"#/usage?by=account&now={NOW}")
        [row] = page.table("usage")
        assert shows(row["Core-h"], 2) and shows(row["Claimed, not counted"], 50)
        assert shows(page.tiles()["Core-hours held"], 2)
        page.leave()


def test_nodes_are_drawn_from_the_rollups_once_their_samples_are_pruned(page, site, tmp_path):
    node, later = Stream(), T + 3 * 86400
    store = site.store(*(node.node(at, cpu_busy_pct=50) for at in (T + 30, later)))
    config = tmp_path / "keep.conf"
    config.write_text("[store]\nkeep_samples = 1d\nkeep_rollups = 9999d\n")
    store.ask("db", "prune", now=later, config=config)
    assert "no longer kept" in store.refusal("nodes", start=T, end=NOW, bucket=60)
    with site.serve(store) as server:
        page.log_in(server, "olga")
        page.go(f"#/nodes?from={T}&to={NOW}&now={later}")
        assert page.texts(".empty h2") == []
        page.find(".plot").send_keys(LEFT)
        assert page.texts(".tip b") == ["50.0%"]
        page.leave()
