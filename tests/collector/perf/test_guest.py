"""gridlogd on Linux's real Arm PMU driver, over the PMU that qemu emulates."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import TOP, parse_line
from support.collector import holds

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
KERNEL = Path("/usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64/linux")
COMPILER = "aarch64-linux-gnu-gcc"
LOOP = 0.4  # 10^9 instructions
CONFIG = "[collector]\nepoch = 1h\noutput = stdout\nevent_dir = /events\nevent_set = {}\n"
# INST_RETIRED under eight spellings: more events than the six counters, and a known sum.
CROWDED = "[events]\ncycles = cycles\ninstructions = instructions\n" + "".join(
    f"flops = r{8:0{digits}}\n" for digits in range(1, 9))


def build(work, root):
    def do(*words):
        subprocess.run(words, cwd=work, check=True, stdout=subprocess.DEVNULL)

    do(COMPILER, "-static", "-O1", "-o", root / "init", HERE / "guest.c")
    do(TOP / "configure", "--host=aarch64-linux-gnu", "--disable-centre", "--disable-libpfm",
       "--disable-dependency-tracking", "CFLAGS=-O0", "LDFLAGS=-static")
    do("make", "-j2", "gridlogd")
    shutil.copy(work / "gridlogd", root)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The last line of each kind, for each of the guest's configs."""
    for need in (COMPILER, "qemu-system-aarch64", "cpio"):
        if not shutil.which(need):
            pytest.skip(f"{need} is not installed")
    if not KERNEL.exists():
        pytest.skip("debian-installer-12-netboot-arm64, which has the kernel, is not installed")
    work, root = tmp_path_factory.mktemp("cross"), tmp_path_factory.mktemp("guest")
    build(work, root)
    for folder in ("proc", "sys", "events"):
        (root / folder).mkdir()
    (root / "plain.conf").write_text(CONFIG.format("neoverse-v1"))
    (root / "crowded.conf").write_text(CONFIG.format("crowded"))
    (root / "events/crowded.conf").write_text(CROWDED)
    subprocess.run(f"find . | cpio --quiet -o -H newc >{work}/initrd", shell=True, cwd=root,
                   check=True)
    console = subprocess.run(
        ["qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1", "-smp", "1", "-m", "512",
         "-icount", "shift=0,sleep=off", "-nic", "none", "-nographic", "-no-reboot",
         "-kernel", KERNEL, "-initrd", work / "initrd",
         "-append", "console=ttyAMA0 panic=-1 quiet"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=True).stdout
    print(console)
    parts = (part.splitlines() for part in console.split("config /")[1:])
    return {name: {line["kind"]: line for line in map(parse_line, filter(is_line, rows))}
            for name, *rows in parts}


def is_line(row):
    return row.startswith("v=")


def close_to(value):
    return pytest.approx(value, rel=0.02)


@pytest.mark.parametrize("config", ["plain.conf", "crowded.conf"])
def test_a_loop_of_known_length_is_counted_within_two_percent(runs, config):
    job, socket = runs[config]["job"], runs[config]["socket"]
    holds(job, total_ginstr=close_to(LOOP), total_gcycles=close_to(LOOP), ipc=close_to(1),
          clock_ghz=pytest.approx(1, rel=0.05), counters_how=0)
    assert float(socket["ginstr_per_s"]) * int(socket["span"]) / 1000 == close_to(2 * LOOP)


def test_events_that_take_turns_are_scaled(runs):
    job = runs["crowded.conf"]["job"]
    holds(job, total_gflop=close_to(8 * LOOP))
    assert 0 < float(job["counted_pct"]) < 70


def test_events_that_the_cpu_lacks_give_a_gap_and_not_zero(runs):
    holds(runs["plain.conf"]["socket"], gflops=None, cache_mpki=None, branch_mpki=None)
    holds(runs["plain.conf"]["job"], gflops=None, total_gflop=None)
