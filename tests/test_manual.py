"""The manual against the programs. collector/test_options.py checks the config's keys, and
query/test_arguments.py the commands of gridlog."""

import re

import pytest

from support import BUILD, TOP, run

SCRIPTS = ["gridlog-certs", "gridlog-local", "gridlog-setup"]
PROGRAMS = ["gridlog-load", "gridlog-mail", "gridlog-ship", "gridlog-slurm", "gridlog-task",
            "gridlogd"]


def manual_of(program):
    [page] = TOP.glob(f"man/{program}.[18]")
    return page.read_text()


def flags_in_manual(text):
    return set(re.findall(r"(?:Fl|,) -([\w-]+)", text))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_manual_lists_exactly_the_flags_of_a_program(program):
    """Its help is printed from the table that it parses with."""
    if program == "gridlog-slurm" and not (BUILD / program).exists():
        pytest.skip("gridlog-slurm is not built")
    flags = set(re.findall(r"^ +(?:-\w, )?--([\w-]+)", run(program, "--help").stdout, re.M))
    assert {"config", "help", "version"} <= flags
    assert flags == flags_in_manual(" ".join(re.findall(r"^\.It Fl .*", manual_of(program), re.M)))


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_flag_of_a_script_is_in_the_help_and_the_manual(script):
    """From what it hands to getopt, so that a flag that --help forgets is found too."""
    lists = re.findall(r" -l ([\w:,-]+)", (BUILD / script).read_text())
    flags = set(re.split(r":?,", ",".join(lists)))
    assert "help" in flags
    assert flags - set(re.findall(r"--([\w-]+)", run(script, "--help").stdout)) == set()
    assert flags - flags_in_manual(manual_of(script)) == set()


def test_the_packages_have_the_version_of_the_programs():
    version = run("gridlogd", "--version").stdout.split()[1]
    assert (TOP / "debian/changelog").read_text().startswith(f"gridlog ({version}) ")
    assert re.search(r"^Version: +(.*)", (TOP / "rpm/gridlog.spec").read_text(), re.M)[1] == version
