"""What surrounds the pages: clusters in addresses, the tabs, and what is said in a page's place."""

import time

import pytest

from support.browser import DOWN, ENTER
from support.lines import T, Stream
from support.server import NOW, job_lines

ZOOM = {"from": str(T), "to": str(T + 300)}


def imported(cluster):
    return Stream("import", cluster).attempt(T + 300, 101, T, "COMPLETED", source="import",
                                             name="imported", started=T, ended=T + 300)


@pytest.fixture(scope="module")
def store(site):
    return site.store(*job_lines(), *job_lines({101: ("beta", "ann", "optics")})[:1],
                      *(Stream(f"n{n}").node(NOW - 10, cpu_busy_pct=n) for n in (2, 3, 4)),
                      Stream("n2").node(T + 190))


def test_an_address_names_its_cluster_and_so_does_every_link(page):
    page.go(f"#/jobs?now={NOW}")
    assert page.view == ("jobs", {"cluster": "alpha", "now": str(NOW)})
    page.go(f"#/jobs?cluster=beta&now={NOW}")
    links = page.run("return [...document.querySelectorAll('a[href]')].map((each) => each.hash)")
    assert len(links) > 10 and all("cluster=beta" in link for link in links)
    page.follow("101")
    assert page.facts()["Account"] == "optics"


def test_changing_the_cluster_keeps_the_page_and_range_but_not_a_job(page):
    page.go(f"#/nodes?cluster=alpha&range=24h&order=lowest&now={NOW}")
    page.choose("Cluster", "beta")
    assert page.view == (
        "nodes", {"cluster": "beta", "range": "24h", "order": "lowest", "now": str(NOW)})
    page.go(f"#/job/101?cluster=beta&from={T}&to={T + 300}")
    page.choose("Cluster", "alpha")
    assert page.view == ("jobs", {"cluster": "alpha", **ZOOM})


@pytest.mark.slow
def test_a_cluster_that_is_not_there_is_said_and_the_others_are_offered(page):
    page.go("#/nodes?cluster=gamma")
    assert page.texts(".empty h2") == ["There is no cluster gamma"]
    page.follow("beta")
    assert page.view == ("nodes", {"cluster": "beta"})


@pytest.mark.slow
def test_people_land_where_they_have_a_role_and_an_import_moves_nobody(page, site):
    store = site.store(imported("old"))
    access = {"operators": "olga", "administrators": "old:adam", "clusters": "live, zulu",
              "coordinators": "zulu/physics:cora"}
    with site.serve(store, access=access, cluster=None) as server:
        def landing(user):
            page.log_in(server, user)
            return page.view[1]["cluster"]

        store.load(Stream("n1", "live").node(T))
        assert landing("olga") == "live"
        store.load(imported("earlier"), imported("zulu"))
        assert [landing(user) for user in ("olga", "ann", "cora", "adam")] == [
            "live", "live", "zulu", "old"]
        page.leave()


@pytest.mark.slow
def test_the_landing_cluster_does_not_depend_on_the_order_of_the_lines(site):
    for first, second in ("one", "two"), ("two", "one"):
        store = site.store(Stream("n1", first).node(T))
        store.load(Stream("n1", second).node(T))
        with site.serve(store, cluster=None) as server:
            assert server.ask("me", "olga")["preferred_cluster"] == "one"


def test_a_zoom_or_a_range_lasts_from_page_to_page(page):
    page.go(f"#/?from={T}&to={T + 300}")
    for tab in "Nodes", "Top", "Reports":
        page.follow(tab)
        assert page.view[1] == {"cluster": "alpha", **ZOOM}
    page.go("#/nodes?range=15m")
    page.press(str(page.texts(".tabs a").index("Jobs") + 1))
    assert page.view[0] == "jobs" and page.texts(".segments [aria-current]") == ["15m"]


def test_on_a_phone_every_tab_is_whole_and_no_page_is_too_wide(page):
    def too_wide():
        return page.run("""const { scrollWidth, clientWidth } = document.documentElement;
            const margin = document.querySelector("#content").getBoundingClientRect().right + 1;
            return [...document.querySelectorAll(".top a, .controls :is(input, select, button, a)")]
                .filter((each) => each.getBoundingClientRect().right > margin)
                .map((each) => each.outerHTML).concat(scrollWidth > clientWidth ? "page" : [])""")

    page.go(f"#/?now={NOW}")
    with page.width(390):
        for tab in page.texts(".tabs a"):
            page.follow(tab)
            assert too_wide() == [], tab
        for address in "job/101", "node/n2":
            page.go(f"#/{address}?now={NOW}")
            assert too_wide() == [], address


@pytest.mark.parametrize("address, message", [
    ("nodes?hosts=n[1", "Nodes: "), ("jobs?state=--odd", "State: '--odd' "),
    ("?now=soon", "Time: ")])
def test_an_error_names_no_flag_of_a_command(page, address, message):
    page.go(f"#/{address}")
    text = page.texts(".empty p")[0]
    assert text.startswith(message) and "--" not in text.removeprefix(message)
    assert all("status of 400" in error for error in page.errors())


@pytest.mark.parametrize("way_out", ["key", pytest.param("chip", marks=pytest.mark.slow)])
def test_zooming_out_leaves_the_nodes_zoom_and_keeps_a_typed_filter(page, way_out):
    page.go(f"#/nodes?now={NOW}")
    page.find("[name=hosts]").send_keys("n[1-3]", ENTER)
    page.settle()
    before = page.view, page.table("nodes")
    page.find(".plot").send_keys(DOWN, "+")
    page.settle()
    assert 0 < len(page.table("nodes")) < len(before[1])
    if way_out == "key":
        page.press("-")
    else:
        page.follow(page.find("[title='Zoom out']").text)
    assert (page.view, page.table("nodes")) == before and before[0][1]["hosts"] == "n[1-3]"


def test_a_new_filter_ends_a_zoom_into_nodes(page):
    page.go(f"#/nodes?rows=n1&now={NOW}")
    page.find("[name=hosts]").send_keys("n3", ENTER)
    page.settle()
    assert [row["Node"] for row in page.table("nodes")] == ["n3"]


def test_figures_of_the_present_are_marked_in_a_past_period(page):
    page.go("#/")
    assert page.texts(".present") == []
    page.go(f"#/?from={T}&to={T + 200}")
    assert "the present, not the chosen period" in page.texts(".present")[0]
    assert page.tiles()["Running"] == "0"
    page.follow(page.texts(".present a")[0])
    assert page.texts(".present") == [] and page.tiles()["Running"] == "4"


def test_nodes_that_were_silent_are_not_blamed_on_the_metric(page):
    page.go(f"#/nodes?state=offline&now={NOW + 7200}")
    assert page.texts(".empty h2") == ["These nodes sent nothing in this range"]
    assert "metric" not in page.texts(".empty")[0]


@pytest.mark.parametrize("name", ["", "nodes", "usage"])
def test_a_time_before_the_first_sample_is_not_taken_for_an_empty_store(page, name):
    page.go(f"#/{name}?now={T - 86400}")
    [text] = page.texts(".empty")
    assert "by then" in text and "yet" not in text and "gridlogd" not in text


def test_an_empty_store_is_said_and_a_page_fills_by_itself(page, site):
    store = site.store()
    with site.serve(store) as server:
        page.log_in(server, "olga")
        assert page.texts(".empty h2") == ["Nothing has arrived yet"]
        page.follow("Check the pipeline")
        assert page.texts(".finding h2")[0] == "The store has never had a line"
        assert page.texts(".finding.green") == []
        for tab in "Usage", "Jobs", "Overview":
            page.follow(tab)
            assert page.texts(".empty h2") == ["Nothing has arrived yet"]
        store.load(Stream().node(time.time()))
        page.update()
        assert page.tiles()["Hosts online"] == "1" and page.view[1]["cluster"] == "alpha"
        page.leave()
