"""A made-up Skylake PMU whose counts a test sets, and ways to see a collector's real counters."""

import os
import subprocess

import pytest

from support import BUILD, run

PMUS = "sys/bus/event_source/devices"
SECOND = 10 ** 9
HARDWARE, SOFTWARE, RAW, IMC0, IMC1 = 0, 1, 4, 17, 18
FLOP_MASKS = {"scalar_d": 0x01, "scalar_s": 0x02, "d128": 0x04, "s128": 0x08, "d256": 0x10,
              "s256": 0x20, "d512": 0x40, "s512": 0x80, "scalar": 0x03, "by4": 0x18, "by8": 0x60}
CORE = {"cycles": (HARDWARE, 0), "instructions": (HARDWARE, 1), "cache": (RAW, 0x412e),
        "branch": (RAW, 0xc5),
        **{name: (RAW, mask << 8 | 0xc7) for name, mask in FLOP_MASKS.items()}}
EVENTS = {**CORE, "faults": (SOFTWARE, 2), "switches": (SOFTWARE, 3), "migrations": (SOFTWARE, 4),
          "read0": (IMC0, 0x304), "write0": (IMC0, 0xc04),
          "read1": (IMC1, 0x304), "write1": (IMC1, 0xc04)}

# The kernel's software events in the roles of hardware ones: a cycle is a nanosecond of CPU time.
SOFTWARE_SET = """[events]
cycles = cpu-clock
flops = page-faults 1000000 scalar
"""

needs_libpfm = pytest.mark.skipif(
    "#define HAVE_LIBPFM" not in (BUILD / "config.h").read_text() or os.uname().machine != "x86_64",
    reason="x86 event names need a build with libpfm4, on x86")


def probe(root="/", *arguments, **options):
    done = run("gridlogd", "--probe", "--root", root, *arguments, **options)
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def need_perf_events():
    verdict = probe().get("counters.switches", "this kernel has no perf events")
    if verdict != "counted":
        pytest.skip(verdict)


def open_counters(pid):
    """How many perf events the process holds."""
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    assert "socket:" in listing.stdout
    return listing.stdout.count("[perf_event]")


def use_software_set(folder):
    """Returns the settings for it."""
    (folder / "events").mkdir()
    (folder / "events/software.conf").write_text(SOFTWARE_SET)
    return {"event_dir": folder / "events", "event_set": "software"}


def x86(machine, vendor, family, model, name="Some CPU"):
    machine.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
                                  f"model\t\t: {model}\nmodel name\t: {name}\n")


def add_pmu(machine, name, type, cpumask="0,2", **formats):
    machine.write(f"{PMUS}/{name}/type", f"{type}\n")
    machine.write(f"{PMUS}/{name}/cpumask", f"{cpumask}\n")
    for term, bits in {"event": "0-7", "umask": "8-15", **formats}.items():
        machine.write(f"{PMUS}/{name}/format/{term}", f"config:{bits}\n")


class Pmu:
    """Each socket has two memory channels. See tests/collector/perf/pmu.c."""

    def __init__(self, machine, library):
        x86(machine, "GenuineIntel", 6, 85, "Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz")
        machine.write(f"{PMUS}/cpu/type", f"{RAW}\n")
        add_pmu(machine, "uncore_imc_0", IMC0)
        add_pmu(machine, "uncore_imc_1", IMC1)
        add_pmu(machine, "uncore_imc_free_running_0", 19)
        self.table, self.log = machine.root / "pmu-table", machine.root / "pmu-log"
        self.rows = {(name, cpu, 0): [0, 0, 0] for name in EVENTS for cpu in range(4)}
        self.environment = {**os.environ, "LD_PRELOAD": str(library), "PMU_LOG": str(self.log),
                            "PMU_TABLE": str(self.table),
                            "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}
        self.write()

    def write(self):
        new = self.table.with_suffix(".new")
        new.write_text("".join(
            " ".join(map(str, [*EVENTS[name], cpu, target, *numbers])) + "\n"
            for (name, cpu, target), numbers in self.rows.items()))
        new.rename(self.table)

    def allow_cgroup(self, folder):
        """Returns the target under which its events are counted."""
        target = folder.stat().st_ino
        self.rows.update({(name, cpu, target): [0, 0, 0] for name in CORE for cpu in range(4)})
        self.write()
        return target

    def count(self, cpus, running={}, target=0):
        """A second passes, in which CPUs count so much; some events run for a part of it."""
        for (name, cpu, of), numbers in self.rows.items():
            if of == target:
                numbers[0] += sum(int(amount) for what, amount in cpus.get(cpu, {}).items()
                                  if what == name
                                  or FLOP_MASKS.get(what, 0) & FLOP_MASKS.get(name, 0))
                numbers[1] += SECOND
                numbers[2] += int(SECOND * running.get(name, 1))
        self.write()

    def is_stopped(self):
        rows = (row.split(" ", 1) for row in self.log.read_text().split("\n")[:-1])
        return set({group: word for word, group in rows}.values()) == {"stop"}

    def logged(self, word):
        return self.log.read_text().count(word)
