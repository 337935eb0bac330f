"""The query tool's usage, help and manual."""

import json
import re
import subprocess

import pytest

from support import BUILD, TOP, run
from support.lines import T, Store, Stream, iso


@pytest.mark.parametrize("arguments, cause", [
    ([], "Usage"), (["stat"], "'stat' is not a command"), (["stats", "--colour"], "--colour"),
    (["stats", "extra"], "'extra'"), (["stats", "--now"], "--now needs a value"),
    (["stats", "--json", "--csv"], "one of"),
    (["load"], "FILE"), (["jobs", "-u"], "-u needs a value"), (["jobs", "--s", "x"], "--s"),
])
def test_wrong_usage_exits_with_2_and_says_what_is_wrong(arguments, cause):
    assert cause in run("gridlog", *arguments, status=2).stderr


def test_wrong_usage_is_json_too_if_that_was_asked_for(store):
    assert "--colour" in store.refusal("stats", "--colour", status=2)


def test_a_failure_has_a_code(tmp_path):
    store = Store(tmp_path / "gridlog.db")

    def code(*arguments, status=1):
        return json.loads(run("gridlog", *arguments, "--db", store.path, "--json",
                              status=status).stdout)["code"]

    assert code("stats", "--colour", status=2) == "bad_request"
    assert code("stats") == "store_failed"
    store.load(Stream("n1", "alpha").node(T), Stream("n1", "beta").node(T))
    assert code("stats") == "ambiguous_cluster"
    run("gridlog", "db", "prune", "--db", store.path, "--force", "--now", iso(T + 60 * 86400))
    assert code("nodes", "--cluster=alpha", f"--start={iso(T)}", f"--end={iso(T + 60)}",
                "--bucket=1m") == "pruned"
    assert code("load", tmp_path / "missing") == "failed"


def test_a_failed_write_is_a_failure(store):
    store.load()
    with open("/dev/full", "w") as full:
        done = subprocess.run([BUILD / "gridlog", "stats", "--db", store.path], stdout=full,
                              stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr


def test_every_command_and_flag_is_in_the_manual():
    commands = re.findall(r"^  (\w+) ", run("gridlog", "--help").stdout, re.M)
    assert {"stats", "series", "nodes", "usage", "load"} <= set(commands)
    for command in commands:
        pages = [TOP / "man/gridlog.1", *TOP.glob(f"man/gridlog-{command}.[18]")]
        manual = "".join(page.read_text() for page in pages)
        assert f"Cm {command}" in manual
        for flag in re.findall(r"^  --([\w-]+)", run("gridlog", command, "--help").stdout, re.M):
            assert re.search(rf"Fl -{flag}\b", manual), (command, flag)


def test_the_rulebase_and_the_manual_of_lines_follow_the_field_tables():
    hint = "run scripts/regenerate"
    assert run("describe-fields", "rulebase").stdout == (
        TOP / "rulebases/gridlog.rb").read_text(), hint
    assert run("describe-fields",
               "manual").stdout in (TOP / "man/gridlog-lines.5").read_text(), hint
