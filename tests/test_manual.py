"""The manual against the programs. collector/test_options.py checks the config's keys, and
query/test_arguments.py the commands of gridlog."""

import re

import pytest

from support import BUILD, TOP, run

PROGRAMS = ["gridlog-certs", "gridlog-load", "gridlog-local", "gridlog-setup", "gridlog-ship",
            "gridlog-slurm", "gridlog-task", "gridlogd"]
SOURCES = {"gridlog-load": "rsyslog-module/load", "gridlog-ship": "rsyslog-module/ship",
           "gridlog-slurm": "collector/slurm/poller", "gridlog-task": "collector/task",
           "gridlogd": "collector/daemon"}


def flags_taken(program):
    """From what it hands to getopt, so that a flag that --help forgets is found too."""
    if program not in SOURCES:
        lists = re.findall(r" -l ([\w:,-]+)", (BUILD / program).read_text())
        return set(re.split(r":?,", ",".join(lists)))
    return {flag for source in (TOP / SOURCES[program]).glob("*.c")
            for flag in re.findall(r'\{"([\w-]+)", \w+_argument,', source.read_text())}


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_flag_is_in_the_help_and_the_manual(program):
    if program == "gridlog-slurm" and not (BUILD / program).exists():
        pytest.skip("gridlog-slurm is not built")
    [page] = TOP.glob(f"man/{program}.[18]")
    flags = flags_taken(program)
    assert "help" in flags
    assert flags - set(re.findall(r"--([\w-]+)", run(program, "--help").stdout)) == set()
    assert flags - set(re.findall(r"(?:Fl|,) -([\w-]+)", page.read_text())) == set()


def test_the_packages_have_the_version_of_the_programs():
    version = run("gridlogd", "--version").stdout.split()[1]
    assert (TOP / "debian/changelog").read_text().startswith(f"gridlog ({version}) ")
    assert re.search(r"^Version: +(.*)", (TOP / "rpm/gridlog.spec").read_text(), re.M)[1] == version
