"""The list of jobs in a browser, held to `gridlog jobs` and to the counts of `gridlog report`."""

import functools
from urllib.parse import quote, urlencode

import pytest

from support.browser import ENTER
from support.job_page import is_figure
from support.lines import DAY, Stream, T
from support.runs import GIB, run_lines

NOW = T + 3600
AT = f"cluster=alpha&now={NOW}"
LONG_AGO = T - 800 * DAY


def made_lines():
    slurm = Stream("ctl")

    def ended(job, name, at=T, state="COMPLETED", **values):
        return slurm.attempt(at + 600, job, at, state, **{
            "name": name, "started": at, "ended": at + 600, "cpus": 1, "nodes": 1, **values})

    return [
        *run_lines(1, minutes=12, gpus=2, gpus_how=0, gpu_busy_pct=0, gpu_min_pct=0, gpus_used=0,
                   mem_used_bytes=GIB,
                   attempt={"name": "Train", "partition": "gpu", "qos": "high"}),
        ended(2, "ancient", LONG_AGO), ended(1245, "plain", T - 3 * DAY),
        *(ended(3000 + i, f"run-1245-{i}", T + i) for i in range(30)),
        ended(7001, "Ölfeld_Sim [a,b]", state="TIMEOUT", node_list="n2"),
        ended(7002, "olfeld-sim", state="CANCELLED"), ended(7003, "before", T - 600),
        ended(7021, "sweep", array_job=7020, array_task=1),
        slurm.attempt(NOW - 5, 7020, T, "PENDING", array_job=7020, array_tasks="2-500%10",
                      count=499, name="sweep"),
        Stream().task(T + 60, "7001", T - 60, account="claimed"), Stream("n2").node(T),
        slurm.poll(NOW - 5, census=1)]


@pytest.fixture(scope="module")
def store(site):
    return site.store(*made_lines())


@pytest.fixture
def ask(store, server):
    return functools.partial(store.ask, config=server.config, cluster="alpha", now=NOW)


def ids(page, table="jobs"):
    return page.texts(f"[data-name={table}] td:first-child")


def test_a_row_has_every_share_and_every_kind_of_waste(page, ask):
    page.go(f"#/jobs?sort=waste&{AT}")
    row, job = page.table("jobs")[0], ask("jobs", sort="waste")["jobs"][0]
    for title, key in {"CPU": "cpu_pct", "Memory": "mem_pct", "Time": "time_pct",
                       "Wasted GPU-h": "wasted_gpu_hours",
                       "Unused GiB-h": "unused_memory_gib_hours"}.items():
        assert job[key] > 0 and is_figure(row[title], job[key])
    assert is_figure(row["Unused GiB-h"], ask("waste")["total"]["unused_memory_gib_hours"])


def test_jobs_of_any_age_are_listed_by_all_times_or_by_dates(page):
    page.go(f"#/jobs?search=ancient&range=365d&{AT}")
    page.follow("Look at all times")
    assert ids(page) == ["2"]

    page.go(f"#/jobs?{AT}")
    page.find("summary").click()
    page.run("for (const day of document.querySelectorAll('[type=date]')) day.value = arguments[0]",
             "2024-07-13")
    page.find("form button").click()
    page.settle()
    assert ids(page) == ["2"] and "from=1720828800&to=1720915200" in page.address


@pytest.mark.parametrize("text, found", [
    ("tRAIN", ["1"]), ("öLFELD_s", ["7001"]), ("[A,b]", ["7001"]), ("O*SIM", ["7002"]),
    ("d_s", ["7001"]), ("%", [])])
def test_the_search_of_names_ignores_case_and_takes_text_as_text(ask, text, found):
    assert [job["id"] for job in ask("jobs", search=text)["jobs"]] == found


def test_the_search_finds_ids_as_they_are_printed_and_no_name_hides_one(page):
    page.go(f"#/jobs?{AT}")
    page.find("[name=search]").send_keys("TRAIN", ENTER)
    page.settle()
    assert ids(page) == ["1"]
    for text, found in [("7020_[1-500%10]", "7020_*"), ("7020_*", "7020_*"), ("7020_1", "7020_1"),
                        ("7002.batch", "7002"), ("1245", "1245")]:
        page.go(f"#/jobs?search={quote(text)}&{AT}")
        assert ids(page, "by_id") == [found]
    assert len(ids(page)) == 25 and page.table("jobs")[0]["Name"] == "run-1245-29"


def test_a_wrapped_task_s_row_opens_it_though_a_slurm_job_has_its_id(page):
    page.go(f"#/jobs?account=claimed&{AT}")
    page.follow("7001")
    assert page.facts()["Account"] == "claimed (claimed)"


def test_every_selection_option_is_a_filter_that_the_page_shows(page, ask):
    for name, value in {"partition": "gpu", "qos": "high", "application": "solver", "hosts": "n2",
                        "name": "olf*", "jobs": "1,7002", "finding": "gpu_unused"}.items():
        page.go(f"#/jobs?{urlencode({name: value})}&{AT}")
        assert ids(page) == [job["id"] for job in ask("jobs", **{name: value})["jobs"]] != []
        control = page.find(f"[name={name}]")
        assert control.is_displayed() and control.get_attribute("value") == value


@pytest.mark.parametrize("only, key, count", [("ran", "jobs", 14), ("failed", "failed_jobs", 1)])
def test_a_list_has_exactly_the_jobs_that_a_report_counted(page, ask, only, key, count):
    page.go(f"#/jobs?only={only}&from={T}&to={T + 10}&{AT}")
    assert len(ids(page)) == ask("report", start=T, end=T + 10)["total"][key] == count


def test_a_node_s_jobs_have_their_start_and_end(page):
    page.go(f"#/node/n2?{AT}")
    [row] = page.table("jobs")
    assert (row["Started"], row["Ended"]) == ("2026-09-21 14:14", "2026-09-21 14:24")
