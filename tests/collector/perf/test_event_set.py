"""Which set a CPU gets, its codes, its peak, and what is said of a wrong file."""

import re
import subprocess

import pytest

from support import TOP, run
from support.collector import CPU
from support.counters import PMUS, add_pmu, needs_libpfm, probe, x86

# The kernel's portable events, and codes from intel/perfmon and Linux's tools/perf/pmu-events.
PORTABLE = {"cycles": [(0, 1)], "instructions": [(1, 1)]}
INTEL = {**PORTABLE, "cache_misses": [(0x412e, 1)], "branch_misses": [(0xc5, 1)],
         "flops": [(0x03c7, 1), (0x04c7, 2), (0x18c7, 4), (0x60c7, 8), (0x80c7, 16)]}
ZEN = {**PORTABLE, "cache_misses": [(0x864, 1)]}
FABRIC = [(high << 32 | 0x3800 | low, 64) for high in (0, 1) for low in (0x07, 0x47, 0x87, 0xc7)]
UMC = [(0x10a, 64), (0x20a, 64)]
DDR5 = [(0xcf05, 64), (0xf005, 64)]
EACH_FLOP_EVENT = {"SCALAR_DOUBLE": 1, "SCALAR_SINGLE": 1, "128B_PACKED_DOUBLE": 2,
                   "128B_PACKED_SINGLE": 4, "256B_PACKED_DOUBLE": 4, "256B_PACKED_SINGLE": 8,
                   "512B_PACKED_DOUBLE": 8, "512B_PACKED_SINGLE": 16}

# A CPU's general counters, and the roles that have a fixed one once the watchdog has taken the
# cycles'. Skylake's are those without SMT, and the generic set's the fewest of any.
COUNTERS = {
    **dict.fromkeys(["skylake-sp", "icelake-sp", "sapphire-rapids", "xeon-max", "granite-rapids"],
                    (8, {"instructions"})),
    **dict.fromkeys(["zen2", "zen3", "zen4", "zen5"], (6 - 1, set())),
    "a64fx": (8, set()), "neoverse-v1": (6, set()), "neoverse-v2": (6, set()),
    "generic": (4, set())}
GOOD = "[cpu]\nvendor = Acme\nmodels = 3, 0x10-0x1f\n[events]\nflops = r01c7 4 256bit double\n"


@pytest.fixture
def machine(machine):
    add_pmu(machine, "uncore_imc_0", 17)
    add_pmu(machine, "amd_df", 18, event="0-7,32-35,59-60")
    add_pmu(machine, "amd_umc_0", 19, rdwrmask="8-9")
    return machine


@pytest.fixture
def with_set(machine, tmp_path):
    """Probes a CPU of Acme's with one set in the site's folder."""
    def probe_it(text, name="acme", settings=""):
        x86(machine, "Acme", 1, 17)
        (tmp_path / f"{name}.conf").write_bytes(text.encode())
        (tmp_path / "config").write_text(f"[collector]\nevent_dir = {tmp_path}\n{settings}\n")
        return probe(machine.root, "-c", tmp_path / "config")

    return probe_it


def codes(readings):
    found = {}
    for name, value in readings.items():
        if role := re.fullmatch(r"counters\.(\w+)\.\d+", name):
            config, weight = re.search(r"config (\w+) weight (\S+)", value).groups()
            found.setdefault(role[1], []).append((int(config, 16), float(weight)))
    return found


@pytest.mark.parametrize("cpu, name, expected", [
    (("GenuineIntel", 6, 85), "skylake-sp", {**INTEL, "memory": [(0x0304, 64), (0x0c04, 64)]}),
    (("GenuineIntel", 6, 106), "icelake-sp", {**INTEL, "memory": [(0x0f04, 64), (0x3004, 64)]}),
    *((("GenuineIntel", 6, model), "sapphire-rapids", {**INTEL, "memory": DDR5})
      for model in (143, 207)),
    (("GenuineIntel", 6, 143, "Intel(R) Xeon(R) CPU Max 9480"), "xeon-max", INTEL),
    *((("GenuineIntel", 6, model), "granite-rapids",
       {**INTEL, "memory": [*DDR5, (0xcf06, 64), (0xf006, 64)]}) for model in (173, 174)),
    (("AuthenticAMD", 23, 49), "zen2", {**ZEN, "flops": [(0x0f03, 1)], "memory": FABRIC}),
    (("AuthenticAMD", 25, 1), "zen3", {**ZEN, "flops": [(0x0f03, 1)], "memory": FABRIC}),
    *((("AuthenticAMD", 25, model), "zen4", {**ZEN, "flops": [(0x1f03, 1)], "memory": UMC})
      for model in (17, 144)),
    *((("AuthenticAMD", 26, model), "zen5", {**ZEN, "flops": [(0x0f03, 1)], "memory": UMC})
      for model in (2, 17))])
def test_each_x86_cpu_gets_the_codes_of_its_makers_tables(machine, cpu, name, expected):
    x86(machine, *cpu)
    readings = probe(machine.root)
    assert (readings["counters.set"], codes(readings)) == (name, expected)


@pytest.mark.parametrize("name", sorted(path.stem for path in (TOP / "conf/events").iterdir()))
def test_each_shipped_set_fits_its_cpus_counters_beside_the_watchdog(with_set, name):
    readings = with_set(GOOD, settings=f"event_set = {name}")
    assert readings["counters.set"] == name
    general, fixed = COUNTERS[name]
    on_cores = [key.split(".")[1] for key, value in readings.items()
                if re.search(r" type [04] config ", value)]
    pairs = on_cores.count("flops") if name.startswith("zen") else 0
    assert {"cycles", "instructions"} <= set(on_cores)
    assert sum(role not in fixed for role in on_cores) + pairs <= general


@needs_libpfm
@pytest.mark.parametrize("name, pmu", [
    ("skylake-sp", "skx"), ("icelake-sp", "icx"), ("sapphire-rapids", "spr"), ("xeon-max", "spr"),
    ("granite-rapids", "spr")])
def test_a_full_set_has_each_flop_event_as_libpfm_encodes_it(with_set, name, pmu):
    named = with_set("[events]\n" + "".join(
        f"flops = {pmu}::FP_ARITH_INST_RETIRED:{mask} {weight}\n"
        for mask, weight in EACH_FLOP_EVENT.items()), "generic")
    full = codes(with_set(GOOD, settings=f"event_set = {name}-full"))
    assert full["flops"] == codes(named)["flops"] and full["branch_misses"] == [(0xc5, 1)]


def test_full_takes_the_cpus_own_set_and_replaces_only_the_roles_that_it_names(with_set):
    text = f"{GOOD}cycles = r11\n[Full]\nflops = r01c7 2\nbranch_misses = r22\n"
    assert codes(with_set(text)) == {"flops": [(0x01c7, 4)], "cycles": [(0x11, 1)]}
    readings = with_set(text, settings="event_set = full")
    assert (readings["counters.set"], codes(readings)) == (
        "acme-full", {"flops": [(0x01c7, 2)], "cycles": [(0x11, 1)], "branch_misses": [(0x22, 1)]})


@needs_libpfm
def test_names_that_libpfm_lacks_do_not_cost_cycles_and_instructions(with_set):
    readings = with_set("[events]\ncycles = next::UNHALTED_CORE_CYCLES\nflops = next::FLOPS\n"
                        "instructions = next::INSTRUCTION_RETIRED\n", "generic")
    assert codes(readings) == PORTABLE and "libpfm4 says" in readings["counters.flops"]


def test_the_generic_set_counts_both_sub_channels(machine):
    for name, terms in {"read_sch0": "0x05,umask=0xcf", "read_sch1": "0x06,umask=0xcf",
                        "write_sch0": "0x05,umask=0xf0", "write_sch1": "0x06,umask=0xf0"}.items():
        for suffix, text in (("", f"event={terms}"), (".scale", "6.103515625e-5"),
                             (".unit", "MiB")):
            machine.write(f"{PMUS}/uncore_imc_0/events/cas_count_{name}{suffix}", f"{text}\n")
    x86(machine, "GenuineIntel", 6, 175)
    shown = [value for key, value in probe(machine.root).items() if "counters.memory." in key]
    assert [value.split(" weight ")[1] for value in shown] == ["64 units 4"] * 2


def test_grace_counts_each_sockets_memory(machine):
    machine.write("proc/cpuinfo", "CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n")
    for socket in (0, 1):
        name = f"nvidia_scf_pmu_{socket}"
        add_pmu(machine, name, 20 + socket, cpumask=2 * socket, event="0-32")
        machine.write(f"{PMUS}/{name}/events/cmem_rd_data", "event=0x1a5\n")
        machine.write(f"{PMUS}/{name}/events/cmem_wr_total_bytes", "event=0x1db\n")
    readings = probe(machine.root)
    assert codes(readings)["memory"] == [(0x1a5, 32), (0x1db, 1)]
    assert sum(value.endswith("units 2") for value in readings.values()) == 2


@pytest.mark.parametrize("maker, part, name, sve_weight", [
    ("0x46", "0x001", "a64fx", 4), ("0x41", "0xd40", "neoverse-v1", 2),
    ("0x41", "0xd4f", "neoverse-v2", 1), ("0x41", "0xd0c", "generic", None)])
def test_an_arm_cpu_gets_the_weight_of_its_vectors(machine, maker, part, name, sve_weight):
    machine.write("proc/cpuinfo", f"CPU implementer\t: {maker}\nCPU part\t: {part}\n")
    readings = probe(machine.root)
    assert readings["counters.set"] == name
    assert codes(readings).get("flops") == (sve_weight and [(0x80c1, 1), (0x80c0, sve_weight)])


def test_a_captured_broadwell_has_memory_traffic_from_sysfs_and_no_flops(samples, tmp_path):
    name = "broadwell-2s-pmu-rapl"
    subprocess.run(["tar", "-xf", samples / f"machines/{name}.tar.gz", "-C", tmp_path], check=True)
    readings = probe(tmp_path / name)
    assert codes(readings)["memory"] == [(0x0304, 64), (0x0c04, 64)]
    assert sum(value.endswith("units 10") for value in readings.values()) == 2
    assert readings["counters.flops"] == "missing: the set generic has no such event"
    assert readings["counters.peak_flops_per_s"] == "-"


@pytest.mark.parametrize("cpu, files, gflops", [
    (("GenuineIntel", 6, 85, "Xeon(R) Gold 6148 CPU @ 2.40GHz"), {}, 2 * 2.4 * 32),
    (("GenuineIntel", 6, 85, "Xeon(R) Silver 4110 CPU @ 2.10GHz"), {}, 2 * 2.1 * 16),
    (("GenuineIntel", 6, 85, "Xeon(R) CPU @ 2.00GHz"), {}, None),
    (("GenuineIntel", 6, 143), {"cpufreq/base_frequency": 2000000}, 2 * 2 * 32),
    (("AuthenticAMD", 25, 1), {"acpi_cppc/nominal_freq": 2450}, 2 * 2.45 * 16),
    (("AuthenticAMD", 25, 1), {"cpufreq/cpuinfo_max_freq": 3500000}, None)])
def test_the_peak_follows_from_the_model_or_stays_unknown(machine, cpu, files, gflops):
    x86(machine, *cpu)
    for name, value in files.items():
        machine.write(f"{CPU}/cpu0/{name}", f"{value}\n")
    assert probe(machine.root)["counters.peak_flops_per_s"] == (
        str(round(gflops * 1e9)) if gflops else "-")


@pytest.mark.parametrize("text", [
    GOOD, GOOD.upper(), "\N{BOM}" + GOOD.replace("\n", "\r\n"), GOOD.replace(" ", "\t").rstrip(),
    GOOD.replace("\n", "  # why\n\n  "), GOOD.replace("4 256bit double", "double 256bit 4.0")])
def test_a_site_adds_a_cpu_however_its_file_was_saved(with_set, text):
    readings = with_set(text)
    assert (readings["counters.set"], codes(readings)) == ("acme", {"flops": [(0x01c7, 4)]})


def test_a_sites_set_for_another_model_is_passed_over(with_set):
    assert with_set(GOOD.replace("0x10-", "0x12-"))["counters.set"] == "generic"


def test_a_sites_set_replaces_the_shipped_one_of_its_name(with_set):
    assert codes(with_set("[events]\ncycles = r11\n", "generic")) == {"cycles": [(0x11, 1)]}


@pytest.mark.parametrize("old, new, message", [
    ("flops =", "flop =", ":5: flop: [events] has only cycles,"),
    (" 4 ", " 4,5 ", ":5: flops: '4,5' is not a weight"),
    (" 4 ", "\N{NO-BREAK SPACE}4 ", ":5: flops: it has a character outside ASCII"),
    (" 4 ", " 0 ", ":5: flops: '0' is not a weight"),
    (" 4 ", " 4 8 ", ":5: flops: '8' is a second weight"),
    ("double", "double single", ":5: flops: 'single' contradicts"),
    ("double", "read", ":5: flops: 'read' is neither a weight nor a word for flops"),
    ("double", "double\nflops = R01C7", ":6: flops: line 5 already counts this event"),
    ("r01c7 4 256bit double", "", ":5: flops: it needs an event"),
    ("0x1f", "0x0f", ":3: models: '3, 0x10-0x0f' is not a list"),
    ("vendor", "maker", ":2: maker: [cpu] has only"),
    ("[events]", "[event]", ":5: flops: it must be under [cpu], [events] or [full]"),
    pytest.param("double", f"double {' ' * 300} tripple", ":5: flops: 'tripple' is neither",
                 id="long line"),
    ("flops =", "#", " has no event under [events]"),
    ("double", "".join(f"\nflops = r{n}" for n in range(32)), ":37: flops: a set has at most 32")])
def test_a_wrong_set_is_named_by_line_and_the_generic_one_goes_on(with_set, old, new, message):
    readings = with_set(GOOD.replace(old, new))
    assert f"acme.conf{message}" in readings["counters.set_fault"]
    assert readings["counters.set"] == "generic"


@pytest.mark.parametrize("line, message", [
    pytest.param("flops = skx::NO_SUCH_EVENT", "libpfm4 says: event not found", marks=needs_libpfm),
    ("memory = uncore_imc_0/event=0x100/ 64", "the value of event is too great"),
    ("memory = uncore_imc_0/colour=1/ 64", "uncore_imc_0 has no event or term 'colour'"),
    ("memory = uncore_imc_0/event=four/ 64", "'event=four' is not a term"),
    ("memory = uncore_imc_0/event=4 64", "it is not like PMU/NAME/"),
    ("memory = uncore_imc_0/event=4/", "it needs a weight"),
    ("memory = uncore_imc_0/cas_*/ 64", "uncore_imc_0 has no event like 'cas_*'"),
    ("memory = uncore_m2m_*/event=4/ 64", "the kernel has no PMU uncore_m2m_*"),
    ("flops = uncore_imc_0/event=4/", "uncore_imc_0 counts for a whole socket")])
def test_an_event_that_cannot_be_encoded_is_named(with_set, line, message):
    verdict = with_set(f"[events]\n{line}\n", "generic")[f"counters.{line.split()[0]}"]
    assert verdict.startswith(f"missing: {message}") and "generic.conf:2: " in verdict


def test_an_unknown_set_is_named(with_set):
    readings = with_set(GOOD, settings="event_set = zen9")
    assert "no event set 'zen9'" in readings["counters.set_fault"]


def test_a_kernel_without_perf_events_is_named(machine):
    (machine.root / PMUS).rename(machine.root / "elsewhere")
    assert probe(machine.root)["source.counters"].endswith("so there are no perf events")


@pytest.mark.parametrize("line, message", [
    ("awake = 61s", "awake: the time awake is longer than the epoch"),
    ("awake = 0", "awake: '0' is outside the limits"),
    ("peak_gflops = 3.072", "peak_gflops: '3.072' is not a plain number"),
    ("peak_mem_gb_per_s = 204,8", "peak_mem_gb_per_s: '204,8' is not a plain number"),
    ("suspend = maybe", "suspend: 'maybe' is not yes, alone or no"),
    ("count_jobs_by = pid", "count_jobs_by: 'pid' is not cgroup or cpus")])
def test_a_wrong_setting_is_refused(tmp_path, line, message):
    (tmp_path / "config").write_text(f"[collector]\n{line}\n")
    done = run("gridlogd", "--probe", "-c", tmp_path / "config", status=1)
    assert f":2: {message}" in done.stderr
