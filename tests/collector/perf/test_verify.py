"""gridlogd --verify, on a stand-in PMU that counts what the loops' disassembly says they do."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, TOP, run, wait_for
from support.collector import CPU
from support.counters import (HARDWARE, IMC0, PMUS, RAW, add_pmu, need_perf_events, open_counters,
                              probe, use_software_set, x86)
from support.loops import disassemble, functions, parse_checks

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the sets are Intel's")

UPROBE = Path(f"/{PMUS}/uprobe/type")
LINES = 2 ** 20 // 64  # of a call of a memory loop
WIDTHS = {0: "scalar", 128: "128bit", 256: "256bit", 512: "512bit"}


@pytest.fixture
def machine(machine):
    """One core, which is this machine's first."""
    if 0 not in os.sched_getaffinity(0):
        pytest.skip("the test needs CPU 0")
    x86(machine, "GenuineIntel", 6, 85)
    add_pmu(machine, "uncore_imc_0", IMC0, cpumask=0)
    machine.write(f"{CPU}/online", "0\n")
    machine.meminfo(MemAvailable=128 * 1024)
    return machine


@pytest.fixture(scope="module")
def loops():
    return disassemble(BUILD / "gridlogd")


@pytest.fixture(scope="module")
def environment(tmp_path_factory, loops):
    """A Skylake's events; FP_ARITH_INST_RETIRED counts an instruction under each mask it is in."""
    if not UPROBE.exists() or os.geteuid() != 0:
        pytest.skip("the stand-in needs root, and a kernel with uprobes")
    folder = tmp_path_factory.mktemp("loop-pmu")
    rows = [(HARDWARE, 1, loops["integer"].offset, loops["integer"].instructions)]
    for loop in (each for each in loops.values() if each.lane_bits > 16):
        own = 1 << 2 * list(WIDTHS).index(loop.bits) + (loop.lane_bits == 32)
        lanes = loop.bits // loop.lane_bits or 1
        rows += [(RAW, mask << 8 | 0xc7, loop.offset, loop.flops // lanes)
                 for mask in {own, 0x03, 0x18, 0x60} if mask & own]
    found = functions(BUILD / "gridlogd")
    rows += [(IMC0, 0x304, found["read"][0], LINES), (IMC0, 0x304, found["update"][0], LINES),
             (IMC0, 0xc04, found["update"][0], LINES)]
    (folder / "calls").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", folder / "pmu.so",
                    Path(__file__).with_name("loop_pmu.c")], check=True)
    variables = {**os.environ, "LD_PRELOAD": str(folder / "pmu.so"),
                 "PMU_CALLS": str(folder / "calls"), "PMU_UPROBE": UPROBE.read_text(),
                 "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}
    said = subprocess.run([BUILD / "gridlogd", "--version"], env=variables, capture_output=True,
                          text=True).stderr
    if "no uprobes" in said:
        pytest.skip(said)
    return variables


def configure(folder, **settings):
    settings = {"control": folder / "control", **settings}
    (folder / "config").write_text("[collector]\n" + "".join(
        f"{key} = {value}\n" for key, value in settings.items()))
    return folder / "config"


def verify(machine, folder, status, env=None, **settings):
    """A child inherits the stand-in's uprobes only with CAP_SYS_ADMIN."""
    return run("gridlogd", "--verify", "--root", machine.root, "-c", configure(folder, **settings),
               *["--keep-capabilities"] * (env is not None), status=status, env=env)


def widths_here():
    flags = Path("/proc/cpuinfo").read_text().split()
    if "fma" not in flags:
        pytest.skip("this CPU has no fused multiply-add")
    return list(WIDTHS.values())[:4 if "avx512f" in flags else 3]


@pytest.mark.parametrize("name", ["skylake-sp", pytest.param("full", marks=pytest.mark.slow)])
def test_a_shipped_set_passes_for_each_width_and_precision(machine, short_dir, environment, name):
    printed = verify(machine, short_dir, 0, environment, event_set=name).stdout
    checks = {key: row for key, row in parse_checks(printed).items() if "half" not in key[1]}
    assert set(checks) == {
        ("instructions", "integer"), ("memory", "read"), ("memory", "update"),
        *(("flops", f"{width} {precision}") for width in widths_here()
          for precision in ("single", "double"))}
    for expected, measured, result in checks.values():
        assert (int(measured), result) == (pytest.approx(int(expected), rel=0.02), "pass")

    peak = float(re.fullmatch(r"peak_mem_gb_per_s = (.*)", printed.splitlines()[-1])[1])
    most = max(int(checks["memory", loop][0]) for loop in ("read", "update")) / 1e9
    assert most / 3 - 0.05 <= peak <= most + 0.05  # each ran for a second, or a little more


def test_each_wrong_weight_event_and_word_fails_its_own_check(machine, short_dir, environment):
    widths_here()
    text = (TOP / "conf/events/skylake-sp.conf").read_text()
    for old, new in {"instructions = instructions": "instructions = rc1", "r04c7 2": "r04c7 4",
                     "r08c7": "r08c8", "256bit double": "256bit single",
                     "0x0c/ 64": "0x0c/ 32"}.items():
        text = text.replace(old, new)
    (short_dir / "wrong.conf").write_text(text)
    done = verify(machine, short_dir, 1, environment, event_dir=short_dir, event_set="wrong-full")
    failures = {key: row[2] for key, row in parse_checks(done.stdout).items() if "fail" in row[2]}
    assert {key: re.sub(r"\d\.\d{3}", lambda ratio: f"{float(ratio[0]):.1g}", result)
            for key, result in failures.items() if key != ("memory", "update")} == {
        ("instructions", "integer"): "fail: its events counted nothing",
        ("flops", "128bit double"): "fail: 2 times as much",
        ("flops", "128bit single"): "fail: 0 times as much",
        ("flops", "256bit double"): "fail: double_pct is 0, not 100"}
    assert failures["memory", "update"].startswith("fail: 0.7") and "5 of " in done.stderr


def test_a_running_collector_gives_up_its_counters_meanwhile(machine, short_dir, start):
    need_perf_events()
    settings = use_software_set(short_dir)
    (short_dir / "events/none.conf").write_text("[events]\ncycles = cpu-clock\n")
    collector = start(**settings)
    collector.sample()
    machine.meminfo(MemAvailable=1024)
    done = verify(machine, short_dir, 1, event_dir=settings["event_dir"], event_set="none")
    assert "it needs 128 MiB of available memory for each core" in done.stderr
    assert parse_checks(done.stdout)["flops", "-"][2] == "not counted: the set has no such event"
    assert int(collector.sample()["suspended_ms"]) > 0
    wait_for(lambda: open_counters(collector.process.pid), "the counters to come back")


def test_a_set_that_cannot_be_read_is_not_replaced_by_another(machine, short_dir):
    assert "no event set 'zen9'" in verify(machine, short_dir, 1, event_set="zen9").stderr


@pytest.mark.slow
def test_valgrind_counts_what_the_loops_expect(machine, short_dir):
    if not shutil.which("valgrind") or b"__asan_init" in (BUILD / "gridlogd").read_bytes():
        pytest.skip("it needs valgrind, and a build without the sanitizers")
    need_perf_events()
    (short_dir / "any.conf").write_text(
        "[events]\ninstructions = cpu-clock\nmemory = cpu-clock 1\n")
    checks = parse_checks(subprocess.run(
        ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--LL=4194304,16,64",
         f"--cachegrind-out-file={short_dir}/counts.%p", BUILD / "gridlogd", "--verify", "--root",
         machine.root, "-c", configure(short_dir, event_dir=short_dir, event_set="any")],
        capture_output=True, text=True, timeout=120).stdout)
    counts = {}
    for path in short_dir.glob("counts.*"):
        events = re.search(r"^events: (.*)", path.read_text(), re.M)[1].split()
        for name, rows in re.findall(r"^fn=loop_(\w+)\n((?:\d.*\n)+)", path.read_text(), re.M):
            columns = zip(*(map(int, row.split()[1:]) for row in rows.splitlines()))
            counts[name] = dict(zip(events, map(sum, columns)))
    for key, counted in {("instructions", "integer"): counts["integer"]["Ir"],
                         ("memory", "read"): 64 * counts["read"]["DLmr"],
                         ("memory", "update"): 2 * 64 * counts["update"]["DLmr"]}.items():
        assert int(checks[key][0]) == pytest.approx(counted, rel=0.001)


@pytest.mark.slow
def test_this_machines_pmu_counts_the_instructions(short_dir):
    if (verdict := probe().get("counters.instructions")) != "counted":
        pytest.skip(f"instructions are {verdict}")
    printed = subprocess.run([BUILD / "gridlogd", "--verify", "-c", configure(short_dir)],
                             capture_output=True, text=True, timeout=60).stdout
    if "not idle" in printed:
        pytest.skip("this machine is busy")
    assert parse_checks(printed)["instructions", "integer"][2] == "pass"
