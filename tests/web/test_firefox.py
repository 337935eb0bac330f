"""The dashboard's main path, in Firefox."""

import base64

import pytest

from support import wait_for
from support.browser import DOWN, ENTER, LEFT, shows
from support.firefox import firefox
from support.server import NOW

pytestmark = pytest.mark.slow


def test_from_signing_in_through_every_tab_to_a_job_and_out(server, ask, tmp_path):
    with firefox(tmp_path) as page:
        page.log_in(server, "olga")
        page.go(f"#/?now={NOW}")
        assert page.tiles()["Running"] == str(ask("stats")["results_in_progress"])
        for tab in page.texts(".tabs a"):
            page.follow(tab)
            assert page.texts("#content > .empty") == [] != page.texts("#content table"), tab

        page.follow("Nodes")
        node = page.table("nodes")[1]["Node"]
        page.find(".plot").send_keys(DOWN, ENTER)
        page.settle()
        assert page.texts("h1") == [f"Node {node}"]
        page.find(".plot").send_keys(LEFT)
        assert page.texts(".tip:not([hidden]) b")
        page.drag(".u-over", 60)
        assert "from" in page.view[1]

        page.go(f"#/jobs?sort=waste&now={NOW}")
        worst = ask("jobs", start="now-24h", sort="waste", limit=1)["jobs"][0]
        page.follow(worst["id"])
        job, = ask("job", worst["id"])["attempts"]
        assert page.texts(".finding h2") == [each["title"] for each in job["findings"]] != []
        assert shows(page.tiles()["CPU"], job["cpu_pct"]) and page.texts(".plot canvas")
        assert base64.b64decode(page.driver.print_page()).startswith(b"%PDF")

        page.driver.find_element("xpath", "//button[.='Sign out']").click()
        wait_for(lambda: page.texts(".empty h2") == ["You are signed out"], "the sign-out")
        assert page.errors() == []
