"""Applications are named from commands, by the shipped list and the site's."""

import re

import pytest

from support import TOP
from support.lines import DAY, T, pick
from support.runs import run_lines

NAMES = {
    "gmx_mpi": "GROMACS", "mdrun": "GROMACS", "lmp_kokkos_cuda": "LAMMPS", "vasp_std": "VASP",
    "vaspkit": "vaspkit", "cp2k.psmp": "CP2K", "simpleFoam": "OpenFOAM", "wrf.exe": "WRF",
    "buoyantBoussine": "OpenFOAM", "rhoPorousMRFFoa": "OpenFOAM", "pw.x": "Quantum ESPRESSO",
    "python3.12": "Python", "l502.exe": "Gaussian", "solver": "solver", "a*": "a*", "bash": None,
    "mpirun": None, "job.sh": None,
}
NOW = {"now": T + DAY}


@pytest.fixture
def filled(store):
    store.load(*(line for job, command in enumerate(NAMES, 1)
                 for line in run_lines(job=job, minutes=1, start=T + 600 * job, command=command)))
    return store


def named(store, **flags):
    return dict(pick(job, "command", "application") for job in store.ask("jobs", **flags)["jobs"])


def site(folder, text):
    (folder / "applications.conf").write_bytes(text.encode())
    (folder / "gridlog.conf").write_text(f"[report]\napplications = {folder}/applications.conf\n")
    return {"config": folder / "gridlog.conf"}


def test_commands_have_their_application_s_name_everywhere(filled):
    assert named(filled) == NAMES
    rows = filled.ask("report", by="application", **NOW)["rows"]
    assert {row["application"]: row["jobs"] for row in rows} == {
        name or "": list(NAMES.values()).count(name) for name in NAMES.values()}
    assert re.search(r"^Ran +GROMACS \(gmx_mpi\)$", filled.run("job", 1).stdout, re.M)
    assert filled.run("jobs", "-j11", "--csv", format="application").stdout.splitlines()[1] == (
        "Quantum ESPRESSO")


def test_an_application_selects_by_name_command_or_pattern(filled):
    for typed, commands in {
            "gromacs": {"gmx_mpi", "mdrun"}, "gmx_mpi": {"gmx_mpi"}, "VASP": {"vasp_std"},
            "Quantum Espresso, solver": {"pw.x", "solver"}, "quantum*": {"pw.x"}, "*": set(NAMES),
            "buoyantBoussinesqSimpleFoam": {"buoyantBoussine"}, "NAMD": set()}.items():
        assert set(named(filled, application=typed)) == commands, typed
        for command in "waste", "report":
            reply = filled.ask(command, application=typed, **NOW)
            assert (reply["total"]["jobs"], bool(reply["unknown"])) == (len(commands), not commands)


def test_the_site_s_lines_win_and_apply_to_past_jobs(filled, tmp_path):
    config = site(tmp_path,
                  "\ufeff# ours\r\n\r\n[Applications]\r\nOur code = /opt/bin/solver, mdrun\r\n"
                  "vasp\xa0:\xa0VASP?IT\r\nNONE = wrf.exe.\r\n")
    assert named(filled, **config) == {**NAMES, "solver": "Our code", "mdrun": "Our code",
                                       "vaspkit": "VASP", "wrf.exe": None}
    assert set(named(filled, application="GROMACS", **config)) == {"gmx_mpi"}


def test_a_fault_in_the_site_s_file_names_its_line(file_store, tmp_path):
    file_store.load(*run_lines(minutes=1))
    for text, cause in [("Solver solver", "expected [section], key = value"),
                        ("Solver =", "no command"),
                        ("[codes]\nA = a", "write [applications]"), ("A,B = a", "no comma"),
                        ("A = " + " ".join(f"c{i}" for i in range(6000)), "over 5000")]:
        message = file_store.refusal("report", **site(tmp_path, f"\n{text}\n"))
        assert cause in message and re.search(r"applications.conf:[23]:", message)
    (tmp_path / "applications.conf").unlink()
    assert "cannot read" in file_store.refusal("jobs", config=tmp_path / "gridlog.conf")
    assert file_store.ask("stats", config=tmp_path / "gridlog.conf")


def test_no_shipped_line_hides_a_command_of_an_earlier_one(file_store):
    lines = re.findall(r"^(\w[^=\n]*) = (.*)", (TOP / "conf/applications.conf").read_text(), re.M)
    names = {word.rstrip("*")[:15]: name for name, words in lines for word in words.split()
             if not re.search(r"[*?[]", word.rstrip("*"))}
    file_store.load(*(line for job, command in enumerate(names, 1)
                      for line in run_lines(job=job, minutes=1, start=T + 600 * job,
                                            command=command)))
    assert named(file_store, limit=0) == names
