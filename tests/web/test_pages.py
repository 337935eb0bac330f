"""The overview, top, reports and the pages of users, accounts, applications and nodes, each held to
its command as each role runs it."""

import json
import re

import pytest

from support import wait_for
from support.browser import LEFT, RIGHT, shows
from support.lines import DAY, HOUR, Stream, T, iso
from support.running import finished
from support.server import NOW

VIEW = f"cluster=simulated&now={NOW}"
ROLES = ["operator", "administrator", "coordinator", "user"]
FORMULA = '=cmd|"a";b'


def last_month():
    """Two jobs of 10 and 4 core-hours, in August in UTC. The second begins in July in New York."""
    first = T - T % DAY - 51 * DAY
    assert iso(first) == "2026-08-01T00:00:00Z"
    return [Stream("ctl").attempt(start + HOUR, job, start, "COMPLETED", started=start,
                                  ended=start + HOUR, cpus=cpus, account=account)
            for job, start, cpus, account in [(50, first + 9 * DAY, 10, FORMULA),
                                              (51, first, 4, "x")]]


@pytest.fixture(scope="module")
def store(site, simulated_lines):
    hosts = [Stream(f"n{i}").node(NOW) for i in range(1, 5)]
    return site.store(*simulated_lines, *last_month(), *hosts,
                      *finished([f"u{i}" for i in range(6)], n3={"gflops": 40}))


@pytest.fixture(scope="module")
def worst(store):
    """The running job that wastes most, whose user and account have something on every page."""
    return store.ask("top", "--wasting", cluster="simulated", now=NOW)["rows"][0]


@pytest.fixture(scope="module")
def server(site, store, worst):
    with site.serve(store, access={
            "operators": "olga", "administrators": "simulated:adam", "clusters": "alpha, simulated",
            "coordinators": f"simulated/{worst['account']}:cora"}) as running:
        yield running


@pytest.fixture
def command(browser, server, worst, role):
    """Signs the browser in with the role, and runs commands with the same."""
    user = dict(zip(ROLES, ["olga", "adam", "cora", worst["user"]]))[role]
    if browser.user != (server, user):
        browser.leave()
        browser.log_in(server, user)
    yield lambda *arguments, status=0: json.loads(server.client(
        *arguments, "--json", "--cluster=simulated", f"--now={NOW}", token=server.token(user),
        status=status).stdout)
    assert browser.errors() == []


def hold(shown, rows, columns):
    """Holds a table to a command's rows, which are not none. `columns` has each title's key."""
    assert len(shown) == len(rows) > 0
    for cells, row in zip(shown, rows):
        for title, key in columns.items():
            assert (cells[title] == (row[key] or "(none)") if isinstance(row[key], str)
                    else shows(cells[title], row[key])), (title, cells, row)


REPORT_COLUMNS = {"Jobs": "jobs", "Core-h": "core_hours", "CPU use": "cpu_pct"}
REPORT_TILES = {"Jobs": "jobs", "Core-hours": "core_hours", "CPU use": "cpu_pct",
                "Memory use": "memory_pct"}


@pytest.mark.parametrize("role", [
    "operator", *(pytest.param(role, marks=pytest.mark.slow) for role in ROLES[1:3]), "user"],
    scope="module")
class TestEachRole:
    def test_the_overview_is_stats_and_top(self, browser, command, role):
        browser.go(f"#/?{VIEW}")
        stats, tiles = command("stats"), browser.tiles()
        for name in "Cores", "GPUs":
            total, held, used = (stats[f"{what}_{name.lower()}"]
                                 for what in ("total", "allocated", "used"))
            assert shows(tiles[f"{name} allocated"], 100 * held / total)
            assert shows(tiles[f"{name} in use"], 100 * used / held)
        hold([tiles], [stats], {"Hosts online": "online_hosts", "Running": "results_in_progress",
                                "Waiting": "results_unsent", "Throughput": "throughput_per_hour"})
        hold(browser.table("wasting"), command("top", "--wasting", "--limit=6")["rows"],
             {"Job": "id", "User": "user"})
        assert ("Pipeline" in browser.texts(".attention h2")) == (role in ROLES[:2])

    def test_top_is_its_command(self, browser, command):
        browser.go(f"#/top?{VIEW}")
        figures = {"User": "user", "Cores": "cores", "CPU use": "cpu_pct",
                   "Idle cores": "idle_cores", "Memory": "memory_pct", "File ops/s": "fs_ops_per_s"}
        reply = command("top")
        hold(browser.table("top"), reply["rows"], {"Job": "id", **figures})
        hold([browser.tiles()], [reply["total"]],
             {"Running jobs": "jobs", "Idle cores": "idle_cores"})
        browser.go(f"#/top?by=user&sort=memory&{VIEW}")
        hold(browser.table("top"), command("top", "--by=user", "--sort=memory")["rows"],
             {"Top job": "top_job", **figures})
        browser.follow("File systems")
        systems = command("top", "--by=filesystem")["rows"]
        assert browser.texts(".card h2") == [system["filesystem"] for system in systems]
        assert shows(browser.texts(".rates dd")[0], systems[0]["fs_ops_per_s"])
        hold(browser.table("filesystem0"), systems[0]["jobs"],
             {"Job": "id", "Operations/s": "fs_ops_per_s", "Share": "share_pct"})

    def test_reports_are_their_command(self, browser, command, role):
        browser.go(f"#/reports?by=partition&then=user&{VIEW}")
        reply = command("report", "--by=partition,user")
        hold(browser.table("report"), reply["rows"], {
            "Partition": "partition", "User": "user", "Failed": "failed_jobs", **REPORT_COLUMNS})
        hold([browser.tiles()], [reply["total"]], REPORT_TILES)
        assert ("Cores allocated" in browser.tiles()) == (role in ROLES[:2])

    @pytest.mark.parametrize("subject", ["user", *(
        pytest.param(name, marks=pytest.mark.slow) for name in ("account", "application"))])
    def test_a_subject_s_page_is_its_commands(self, browser, command, worst, subject):
        [job] = command("jobs", f"--jobs={worst['id']}", "--state=running")["jobs"]
        selection = [f"--{subject}={job[subject]}", "--start=now-30d"]
        browser.go(f"#/{subject}/{job[subject]}?{VIEW}")
        other = "account" if subject == "user" else "user"
        report = command("report", *selection, f"--by={other}")
        hold([browser.tiles()], [report["total"]], REPORT_TILES)
        hold(browser.table(other), report["rows"][:8], {other.title(): other, **REPORT_COLUMNS})
        hold(browser.table("top"), command("top", selection[0], "--limit=5")["rows"], {"Job": "id"})
        hold(browser.table("waste"),
             [group for group in command("waste", *selection, "--by=job", "--limit=5")["groups"]
              if group["wasteful_jobs"]], {"Job": "key", "Wasted core-h": "wasted_core_hours"})

        browser.find(".plot[aria-label^='CPU use']").send_keys(LEFT)
        assert browser.texts(".tip :is(strong, b)") == [iso(NOW - DAY)[:10], "none known"]
        browser.press(RIGHT)
        assert shows(browser.texts(".tip b")[0],
                     command("report", *selection, "--by=day")["rows"][-1]["cpu_pct"])

    def test_a_node_s_parts_are_its_command_s(self, browser, command):
        host = command("nodes", "--part=gpu")["nodes"][0]["host_id"]
        browser.go(f"#/node/{host}?from={NOW - 3600}&to={NOW}&{VIEW}")
        for part, noun, title, metric in [
                ("socket", "Socket", "CPU busy, mean", "cpu_busy_pct"),
                ("gpu", "GPU", "Temperature, greatest", "temperature_c"),
                ("port", "Port", "Errors, sum", "errors"),
                ("filesystem", "File system", "Metadata operations, sum", "meta_ops")]:
            reply = command("nodes", f"--part={part}", f"--metric={metric}", f"--hosts={host}",
                            f"--start={NOW - 3600}", f"--end={NOW}", "--bucket=60")
            hold(browser.table(part), [{**entry, metric: value} for entry, value in zip(
                reply["nodes"], reply["overall"][metric]["values"])], {noun: "part", title: metric})
            assert browser.texts(f".card:has([data-name={part}]) canvas")


def test_an_ordinary_user_lands_on_their_own_page_and_sees_no_other_s_jobs(page, worst, ask):
    page.log_in(page.server, worst["user"])
    assert page.texts("h1") == [f"User {worst['user']}"]
    other = next(job["user"] for job in ask("jobs")["jobs"] if job["user"] != worst["user"])
    page.go(f"#/user/{other}?{VIEW}")
    assert page.texts("#content :is(.tile, td)") == []
    assert "You see your own jobs only." in page.texts(".empty p")


def test_a_suspect_host_and_a_fault_of_any_cluster_are_on_the_overview(page, store, ask):
    page.go(f"#/?cluster=alpha&now={NOW}")
    [host] = ask("hosts", "--suspect", cluster="alpha")["hosts"]
    evidence = host["evidence"][0]["text"]
    assert page.texts("[data-name=suspects] li") == [f"n3: {evidence}"]
    page.follow("n3")
    assert page.texts(".slow .notice") == [f"Suspect in the last 7 days: {evidence}"]
    page.go(f"#/nodes?state=suspect&cluster=alpha&now={NOW}")
    assert [(row["Node"], row["Evidence"]) for row in page.table("nodes")] == [("n3", evidence)]

    page.go(f"#/?cluster=simulated&now={NOW + HOUR}")
    problems = store.ask("doctor", now=NOW + HOUR, status=2)["problems"]
    assert {each["cluster"] for each in problems} >= {"alpha", "simulated"}
    shown = page.texts("[data-name=faults] li")
    assert shown and all(each["text"] in text for text, each in zip(shown, problems))
    assert any(" of alpha: " in text for text in shown)


def test_the_overview_s_updates_ask_only_for_what_is_cheap(page):
    page.go("#/?cluster=simulated")
    page.run("performance.clearResourceTimings()")
    page.update()
    asked = page.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert {re.search(r"v1/(\w+)", url)[1] for url in asked} - {"me"} == {"stats", "series"}
    assert all("brief=1" in url for url in asked if "/stats" in url)


def test_a_report_s_period_is_last_month_or_any_dates_in_the_browser_s_zone(page):
    page.go(f"#/reports?cluster=alpha&now={NOW}")
    page.follow("Last month")
    assert [(row["Account"], row["Core-h"]) for row in page.table("report")] == [
        (FORMULA, "10"), ("x", "4")]
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "America/New_York"})
    try:
        page.choose("Second group", "day")
        assert [(row["Day"], row["Core-h"]) for row in page.table("report")] == [
            ("2026-08-09", "10")]
        page.run("for (const each of document.querySelectorAll('[type=date]'))"
                 " each.value = '2026-07-31'")
        page.find(".dates button").click()
        page.settle()
        assert [(row["Day"], row["Core-h"]) for row in page.table("report")] == [
            ("2026-07-31", "4")]
        assert page.texts(".key") == [] and page.texts("rect.column")
    finally:
        page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


@pytest.mark.parametrize("name", ["reports", *(
    pytest.param(name, marks=pytest.mark.slow) for name in ("usage", "top"))])
def test_a_narrowed_page_says_so_where_paper_shows_it(page, worst, name):
    page.go(f"#/{name}?user={worst['user']}&{VIEW}")
    assert f"Filters: user: {worst['user']}." in page.texts("#content > p.note")[0]


def test_top_marks_the_figures_that_a_job_shares(page, ask):
    page.go(f"#/top?top_rows=99&{VIEW}")
    shared = [row["fs_ops_how"] == "shared" for row in ask("top", limit=99)["rows"]]
    assert [row["File ops/s"].endswith("*") for row in page.table("top")] == shared
    assert any(shared) and "* of whole nodes" in page.texts(".card > .more")[0]


def test_a_report_s_count_of_jobs_opens_those_jobs(page):
    page.go(f"#/reports?by=user&then=day&{VIEW}")
    row = min(page.table("report"), key=lambda row: int(row["Jobs"]))
    page.find(f"tr:has(a[href*='/user/{row['User']}']) a[href*='only=ran']").click()
    page.settle()
    assert [job["User"] for job in page.table("jobs")] == [row["User"]] * int(row["Jobs"])


@pytest.mark.parametrize("cluster, by, period", [("alpha", "account", "last-month"),
                                                 ("simulated", "partition,day", "this-month")])
def test_a_saved_report_is_the_command_s_csv(page, store, tmp_path, cluster, by, period):
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.go(f"#/reports?by={by}&range={period}&cluster={cluster}&now={NOW}")
    page.find(".save").click()
    wait_for(lambda: [path for path in tmp_path.glob("*.csv") if path.stat().st_size], "the file")
    [saved] = tmp_path.glob("*.csv")
    printed = store.run("report", "--csv", by=by, period=period, cluster=cluster, now=NOW,
                        config=page.server.config).stdout
    assert saved.read_text() == printed
