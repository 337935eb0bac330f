"""A job's page in a browser, held to `gridlog job` for each kind of job."""

import csv
import functools
import io
import re

import pytest

from support.arrays import array_lines
from support.browser import DOWN, ENTER, LEFT
from support.dumps import dump, job as dumped_job, step as dumped_step
from support.job_page import has_figure, is_figure, printed_pages, tile_texts
from support.lines import DAY, Stream, T, iso
from support.runs import GIB, on_node, run_lines, working

NOW = T + 40 * DAY
AT = f"cluster=alpha&now={NOW}"
PLAIN, TUNED, REQUEUED, REUSED, HET, PENDING, GPU, EIGHT, WIDE, UNLISTED = range(10, 110, 10)
SOCKETS, ARRAY, WAITING_ARRAY, IMPORTED = 110, 1000, 7020, 1956441


def run_of(job, day, waited=0, attempt=(), **changes):
    """Each job has a day of its own, so that none shares a node."""
    start = T + round(day * DAY)
    own = {"name": f"job{job}", "user": "ann", "account": "physics", "partition": "main",
           **dict(attempt)}
    lines = run_lines(job, start=start, attempt=own, **{"minutes": 12, **changes})
    return [lines[0].replace(f"submitted={start}000", f"submitted={start - waited}000"), *lines[1:]]


def gpu_lines(day):
    """On each of two nodes, two sockets, a busy card and an idle one, and a file system."""
    lines = run_of(GPU, day, nodes=2, gpus=2, gpus_how=0, gpu_busy_pct=45, gpu_min_pct=0,
                   gpus_used=1, gpu_mem_bytes=30 * GIB, gpu_capped_pct=12, gpu_energy_j=18000,
                   sockets=3, sockets_shared=2)
    for node in Stream("n1"), Stream("n2"):
        for at in range(T + day * DAY + 60, T + day * DAY + 721, 60):
            lines.append(node.line("filesystem", at, 60, type="lustre", name="scratch",
                                   write_bytes=GIB, read_bytes=5000, meta_ops=7))
            for i in 0, 1:
                lines += [node.line("socket", at, 60, socket=i, cpu_busy_pct=90 - 50 * i,
                                    gflops=30 + i, clock_ghz=2.5, energy_j=6000),
                          node.line("gpu", at, 60, uuid=f"GPU-{i}", minor=i, job=GPU, job_how=0,
                                    model="H100", busy_pct=90 - 90 * i, power_w=300 - 250 * i,
                                    mem_used_bytes=(29 - 28 * i) * GIB, mem_total_bytes=80 * GIB,
                                    temperature_c=70 + i, throttled_power_pct=12)]
    return lines


def made_lines():
    slurm, ask_for = Stream("ctl"), {"req_nodes": 2, "req_cpus": 64, "req_gpus": 4,
                                     "req_mem_bytes": 100 * GIB, "time_limit_s": 7200}
    return [
        *run_of(PLAIN, 1, waited=5400, **working(1), mem_used_bytes=2 * GIB,
                peak_charged_bytes=6 * GIB, attempt={"time_limit_s": DAY}),
        Stream().line("step", T + DAY + 720, 720, job=PLAIN, step="batch", incarnation=T + DAY,
                      began=T + DAY, exact=1, command="solver", failed=0, cpu_user_us=720 * 10**6,
                      cpu_system_us=0, peak_charged_bytes=6 * GIB),
        *run_of(TUNED, 2, minutes=6, gflops=160),
        *run_of(REQUEUED, 3, **working(1), attempt={"state": "NODE_FAIL"}),
        *run_of(REQUEUED, 3.5, attempt={"restarts": 1}),
        *run_of(REUSED, 4, attempt={"name": "old"}), *run_of(REUSED, 35, attempt={"name": "new"}),
        *run_of(HET, 5, **working(1), attempt={"het_job": HET, "het_offset": 0}),
        *(line.replace("host=n1 ", "host=n2 ") for line in run_of(
            HET + 1, 5, attempt={"het_job": HET, "het_offset": 1, "node_list": "n2"})),
        *gpu_lines(6), *run_of(EIGHT, 7, nodes=8),
        *run_of(WIDE, 8, nodes=40, minutes=6, vary=on_node(33, gflops=70)),
        *run_of(SOCKETS, 10, nodes=6, minutes=4, sockets=3),
        *(node.line("socket", T + 10 * DAY + 60 * minute, 60, socket=i, cpu_busy_pct=90)
          for node in (Stream(f"n{n}") for n in range(1, 7)) for minute in (1, 2, 3, 4)
          for i in (0, 1)),
        *run_of(UNLISTED, 9)[1:], *array_lines(60, user="ann"),
        slurm.attempt(T + 900, 2000, T, "FAILED", array_job=ARRAY, array_task=60, user="ann",
                      name="sweep", started=T, ended=T + 900, cpus=8, nodes=1, exit_code=3),
        slurm.attempt(NOW - 5, PENDING, NOW - 4000, "PENDING", reason="Priority", **ask_for),
        slurm.attempt(NOW - 5, WAITING_ARRAY, NOW - 60, "PENDING", array_job=WAITING_ARRAY,
                      array_tasks="1-500%10", count=500, **ask_for),
        slurm.attempt(NOW - 5, 9999999, NOW - 900, "OUT_OF_MEMORY", started=NOW - 800, cpus=102400,
                      ended=NOW - 5, gpus=4096, array_job=19999999, array_task=123456,
                      name="W" * 120, user="u" * 32, account="a" * 32),
        slurm.poll(NOW - 5)]


@pytest.fixture(scope="module")
def store(site, tmp_path_factory):
    """The imported job was killed with so little CPU time that accounting gives no share of it."""
    store, path = site.store(*made_lines()), tmp_path_factory.mktemp("dump") / "dump.txt"
    used = {"State": "TIMEOUT", "UserCPU": "00:02.540", "SystemCPU": "00:01.398", "NodeList": "g1",
            "AllocTRES": "cpu=32,gres/gpu=1,mem=250G,node=1", "TimelimitRaw": 60}
    path.write_text(dump(dumped_job(IMPORTED, **used),
                         dumped_step(f"{IMPORTED}.batch", **used, MaxRSS="86488K")))
    store.ask("import", path, cluster="alpha", timezone="UTC", options={"cwd": path.parent})
    return store


@pytest.fixture
def flags(server):
    return {"config": server.config, "cluster": "alpha", "now": NOW}


@pytest.fixture
def ask(store, flags):
    return functools.partial(store.ask, **flags)


def minute(time):
    return time[:16].replace("T", " ")


def hold_facts(facts, job):
    assert facts["State"].lower().startswith(job["state"].lower().replace("_", " "))
    assert (job["cause"] or "") in facts["State"]
    for label, key in dict(Name="name", User="user", Account="account", On="node_list").items():
        assert not job[key] or facts[label] == job[key]
    for label in "Submitted", "Started", "Ended":
        assert facts.get(label) == (job[label.lower()] and minute(job[label.lower()]))
    label, prefix = ("Held", "") if job["started"] else ("Asked for", "req_")
    for key in "nodes", "cpus", "gpus", "mem_bytes":
        assert not job[prefix + key] or has_figure(facts[label], job[prefix + key])


def hold_findings(page, findings):
    assert page.texts(".finding.amber h2") == [each["title"] for each in findings]
    for text, each in zip(page.texts(".finding.amber"), findings):
        assert all(part in text for part in [each["evidence"], each["advice"], *each["remove"],
                                             "\n".join(each["sbatch"])])
        assert not each["core_hours"] or each["stake"] in text


def hold_tiles(tiles, job):
    for label, key in ("CPU", "cpu_pct"), ("Memory", "mem_pct"), ("GPU", "gpu_pct"):
        assert job[key] is None or is_figure(tiles[label], job[key])
    assert has_figure(tiles["Time"], job["elapsed_seconds"])
    for label, key, member in [
            ("CPU", "cores_busy", "value"), ("Memory", "peak_used_bytes", "value"),
            ("GPU", "gpu_mem_bytes", "value"), ("Arithmetic", "gflops", "peak_pct"),
            ("Memory traffic", "mem_gb_per_s", "value"), ("I/O", "io_bytes_per_s", "bytes"),
            ("Power", "power_w", "joules"), ("GPU power", "gpu_power_w", "joules")]:
        if (figure := job["figures"][key]) and figure["how"] != "accounting":
            assert has_figure(tiles[label], figure[member]) and figure["how"] in tiles[label]


def hold_detail(page, figures):
    """Each figure of `job --detail --csv` is in its row of a table, with its mark."""
    names = {"steps": ["steps"], "nodes": ["hosts"], "gpus": ["gpus", "gpu_health"]}
    read = functools.cache(lambda name: [list(row.values()) for row in page.table(name)]
                           if page.texts(f"[data-name={name}]") else [])
    for each in figures:
        keys = [key for key in (each["host_id"], each["part"]) if key]
        cells = [cell for name in names.get(each["table"], [each["table"]]) for row in read(name)
                 if row[:len(keys)] == keys for cell in row[len(keys):]]
        if each["metric"] in ("name", "model"):
            assert not each["value"] or each["value"] in cells, each
        elif each["value"] and each["metric"] not in ("began", "failed"):
            assert any(re.match(r"[*~]?\d[^-]*$", cell) and is_figure(cell, float(each["value"]))
                       and cell.startswith("*") == (each["how"] == "shared")
                       for cell in cells), each


@pytest.mark.parametrize("id", [PLAIN, GPU, REQUEUED, f"{HET}+0", f"{ARRAY}_3", PENDING, IMPORTED])
def test_the_page_of_one_job_is_its_report_and_detail(page, store, flags, ask, id):
    page.go(f"#/job/{str(id).replace('+', '%2B')}?{AT}")
    job = ask("job", id)["attempts"][-1]
    hold_facts(page.facts(), job)
    hold_findings(page, job["findings"])
    if job["started"]:
        hold_tiles(tile_texts(page), job)
        text = store.run("job", id, "--detail", "--csv", **flags).stdout
        figures = [row for row in csv.DictReader(io.StringIO(text))
                   if row["started"] == job["started"]]
        assert bool(figures) == (id != IMPORTED)
        hold_detail(page, figures)


def test_a_job_s_wait_memory_range_and_advice_are_shown_and_the_lines_can_be_copied(page, ask):
    page.go(f"#/job/{PLAIN}?{AT}")
    [job] = ask("job", PLAIN)["attempts"]
    assert page.facts()["Waited"] == "1 h 30 min" and page.facts()["Ran"] == "solver"
    assert "needed 2 GiB to 6 GiB of 32 GiB" in tile_texts(page)["Memory"]
    lines, removed = ({line for each in job["findings"] for line in each[key]}
                      for key in ("sbatch", "remove"))
    assert len(lines) > 1 and removed and set(page.texts(".advice code")[0].split()) == removed

    page.driver.execute_cdp_cmd("Browser.grantPermissions", {
        "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
    page.find(".advice button").click()
    copied = page.driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")
    assert sorted(copied.splitlines()) == sorted(lines)


def test_a_gpu_job_has_its_cards_memory_and_a_plot_of_each_card_and_socket(page):
    page.go(f"#/job/{GPU}?{AT}")
    assert "60 GiB of GPU memory|12.0% of the time at its power limit" in tile_texts(page)["GPU"]
    for title, told in [("Busy, by GPU", ["90.0%", "0%"]),
                        ("CPU busy, by socket", ["90.0%", "40.0%"])]:
        page.find(f".plot[aria-label^='{title}']").send_keys(LEFT)
        assert page.texts(".tip b") == 2 * told
    assert page.texts(".tip .key") == [f"n{n} socket {i}" for n in (1, 2) for i in (0, 1)]

    page.find("[name=hosts]").send_keys("n2", ENTER)
    page.settle()
    assert [row["Node"] for row in page.table("gpus")] == ["n2", "n2"]


@pytest.mark.slow
def test_zooming_out_of_some_sockets_brings_back_the_nodes_that_were_typed(page):
    page.go(f"#/job/{SOCKETS}?hosts=n[1-5]&{AT}")
    before = page.view, page.table("sockets")
    page.find(".plot:has(.heat)").send_keys(DOWN, "+")
    page.settle()
    assert 0 < len(page.table("sockets")) < len(before[1])
    page.follow(page.find("[title='Zoom out']").text)
    assert (page.view, page.table("sockets")) == before


def test_a_row_opens_the_attempt_that_it_shows(page, ask):
    page.go(f"#/jobs?state=node_fail&range=all&{AT}")
    page.follow(str(REQUEUED))
    first, second = ask("job", REQUEUED)["attempts"]
    assert page.facts()["State"] == "Node fail" and page.facts()["Attempt"] == "1 of 2"
    hold_findings(page, first["findings"])
    assert is_figure(page.table("hosts")[0]["CPU"], first["cpu_pct"])

    page.follow("Attempt 2")
    hold_facts(page.facts(), second)
    earlier = page.table("attempts")[0]
    assert earlier["State"] == "Node fail" and first["findings"][0]["title"] in earlier["Findings"]
    page.go(f"#/job/{REQUEUED}?attempt=1&{AT}")
    hold_facts(page.facts(), first)


def test_a_row_opens_the_job_that_had_the_id_then(page):
    page.go(f"#/jobs?name=old&range=all&{AT}")
    page.follow(str(REUSED))
    assert page.facts()["Name"] == "old"
    page.follow("Show the later one")
    assert page.facts()["Name"] == "new"
    page.follow("Show the earlier one")
    assert page.facts()["Name"] == "old"


def test_a_heterogeneous_job_shows_every_component_and_no_attempts(page, ask):
    page.go(f"#/job/{HET}?{AT}")
    components = ask("job", HET)["attempts"]
    assert page.texts(".component h2") == [f"Component {HET}+0", f"Component {HET}+1"]
    assert components[0]["wasted_core_hours"] > 1 and "Attempt" not in page.find("main").text
    for row, each in zip(page.table("components"), components, strict=True):
        assert is_figure(row["Wasted core-h"], each["wasted_core_hours"])
    hold_findings(page, components[0]["findings"] + components[1]["findings"])
    assert [page.table(name)[0]["Node"] for name in ("hosts", "hosts1")] == ["n1", "n2"]


def test_an_imported_job_has_what_accounting_knows(page, store, flags):
    page.go(f"#/job/{IMPORTED}?{AT}")
    report, tiles = store.run("job", IMPORTED, **flags).stdout, tile_texts(page)
    assert "of CPU time, by accounting" in report and "84.5 MiB of 250 GiB" in report
    assert tiles["CPU"].startswith("3.9 s|") and "84.5 MiB of 250 GiB" in tiles["Memory"]
    assert "Nothing was measured" not in page.find("main").text


def test_a_waiting_job_has_its_request_and_one_that_only_nodes_know_its_use(page):
    page.go(f"#/job/{PENDING}?{AT}")
    assert [page.facts()[label] for label in ("Asked for", "Time limit", "Waited")] == [
        "2 nodes, 64 CPUs, 4 GPUs, 100 GiB", "2 h", "1 h 6 min so far"]
    page.go(f"#/jobs?state=pending&{AT}")
    page.follow(f"{WAITING_ARRAY}_[1-500%10]")
    assert page.facts()["Tasks"] == "500" and "64 CPUs" in page.facts()["Asked for"]
    page.go(f"#/job/{UNLISTED}?{AT}")
    assert page.facts()["State"] == "Known only from its nodes" and page.tiles()["CPU"] == "97.5%"


def test_an_array_has_its_heading_spreads_outliers_and_failed_tasks_and_sorts_them_all(page, ask):
    page.go(f"#/job/{ARRAY}?{AT}")
    array = ask("job", ARRAY)["array"]
    assert (page.facts()["Array"], page.facts()["User"]) == ("sweep", "ann")
    assert tile_texts(page)["Tasks"] == "61|60 completed, 1 failed"
    hold_findings(page, array["findings"])
    spreads = [each for each in array["spreads"].values() if each]
    for row, spread in zip(page.table("spreads"), spreads, strict=True):
        assert all(is_figure(row[key.title()], spread[key])
                   for key in ("least", "median", "greatest"))
    heights = page.run("""return [...document.querySelectorAll(".by-task")[1].children]
        .map((bar) => parseFloat(bar.style.height))""")
    assert heights[:-1] == pytest.approx(array["spreads"]["cpu_pct"]["by_task"][:-1], abs=0.01)
    assert page.table("outliers") == [
        {"Task": "1000_60", "Figure": "Time", "Its value": "15 min", "Median": "1 min"}]
    assert page.texts(".failed-tasks a") == array["failed"] == ["1000_60"]

    page.follow("CPU")
    assert [row["Job"] for row in page.table("tasks")][:8] == [
        f"1000_{task}" for task in (55, 47, 39, 31, 23, 15, 7, 54)]
    page.follow("1000_60")
    assert page.facts()["State"] == "Failed exit status 3"


def test_two_runs_are_compared_as_by_the_command(page, store, flags):
    page.go(f"#/job/{PLAIN}?{AT}")
    page.find("[name=compare]").send_keys(str(TUNED), ENTER)
    page.settle()
    changes = {row["Figure"]: row["Change"].replace("−", "-") for row in page.table("comparison")}
    printed = dict(re.findall(r"^(\S+(?: \S+)?)  .*  ([-+][\d,]+%)$",
                              store.run("job", PLAIN, compare=TUNED, **flags).stdout, re.M))
    assert printed["Time"] == "-50%" and len(printed) > 6
    assert printed == {title: changes[title.replace("GFLOP/s", "Arithmetic")] for title in printed}

    page.go(f"#/job/{PLAIN}?compare={ARRAY}&{AT}")
    assert "is several jobs" in page.texts(".notice.amber")[0] and page.tiles()
    assert [error for error in page.errors() if "compare=1000" not in error] == []


def test_a_large_job_names_its_slow_node_on_the_screen_and_in_print(page):
    page.go(f"#/job/{WIDE}?{AT}")
    [row] = [row for row in page.table("by_node") if row["Figure"] == "Arithmetic"]
    assert list(row.values())[1:] == ["70 GFLOP/s on n33", "80 GFLOP/s on n1"]
    assert page.table("hosts")[0]["Node"] == "n33"
    assert page.texts(".card .segments [aria-current]") == ["Arithmetic"]
    assert re.search(r"Arithmetic +70 GFLOP/s on n33", "".join(printed_pages(page)))


def test_print_keeps_every_column_and_ends_on_no_empty_page(page):
    for address in f"job/{ARRAY}?", "jobs?range=all&sort=ended&":
        page.go(f"#/{address}{AT}")
        assert re.search(r"GiB-h.* Findings", "".join(printed_pages(page)))
    page.go(f"#/job/{EIGHT}?{AT}")
    pages = printed_pages(page)
    assert re.search(r"^ *n8 .* 100%$", pages[-1], re.M) and "times in" in pages[0]


def test_the_command_reports_the_run_that_was_submitted_then(store, flags, ask):
    first, second = (iso(T + day * DAY) for day in (3, 3.5))
    chosen = ask("job", REQUEUED, "--series", submitted=first)["attempts"]
    assert [(each["attempt"], each["chosen"], bool(each["series"])) for each in chosen] == [
        (1, True, True), (2, False, False)]
    for time, state in (first, "NODE_FAIL"), (second, "COMPLETED"):
        assert state in store.run("job", REQUEUED, submitted=time, **flags).stdout.split("\n")[0]
    assert first in store.refusal("job", REQUEUED, submitted=iso(T), **flags)
