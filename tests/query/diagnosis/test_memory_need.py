"""The range of a job's memory need, and the findings that rest on it, from made-up lines."""

import pytest

from support.lines import Stream, T
from support.runs import GIB, MIB, after, findings, on_node, report, run_lines, unchecked

SMALL = {"mem_used_bytes": GIB}
OLD = {**SMALL, "peak_bound_bytes": None}
FULL = {**SMALL, "mem_cache_bytes": 31 * GIB, "peak_charged_bytes": 32 * GIB}
SLOW = {**FULL, "busy": 0.5}


@pytest.fixture
def store(file_store):
    return file_store


def memory_lines(attempt):
    return findings(attempt).get("memory_excess", {}).get("sbatch")


@pytest.mark.parametrize("job, high, lines", [
    ({**SMALL, "peak_bound_bytes": 8 * GIB}, 8 * GIB, ["#SBATCH --mem=10G"]),
    ({**SMALL, "peak_bound_bytes": 20 * GIB}, 20 * GIB, None),
    ({**SMALL, "nodes": 2, "vary": on_node(2, peak_bound_bytes=8 * GIB)}, 8 * GIB,
     ["#SBATCH --mem=10G"]),
    ({**FULL, "peak_bound_bytes": 2 * GIB}, 2 * GIB, ["#SBATCH --mem=2560M"]),
    ({**OLD, "peak_charged_bytes": 8 * GIB}, 8 * GIB, ["#SBATCH --mem=10G"]),
    ({**OLD, **FULL}, 32 * GIB, None),
    (OLD, None, []),
    ({**FULL, "refault_bytes": 20 * MIB}, None, None),
], ids=["a peak", "a great peak", "the fullest node", "a streamer", "old lines", "an old streamer",
        "old lines without the kernel's peak", "it needed its cache"])
def test_advice_comes_from_the_top_of_the_range(store, job, high, lines):
    attempt = report(store, **job)
    assert attempt["memory_need"] == {"low_bytes": GIB, "high_bytes": high,
                                      "is_bound": high is not None, "is_wide": high is not None}
    assert memory_lines(attempt) == lines


@pytest.mark.parametrize("closed, drained, attempt, is_bound", [
    (2, 1, {}, True), (2, 0, {}, False), (2, None, {}, False), (0, None, {}, False),
    (2, 1, {"ended": T + 49 * 60}, False), (2, 1, {"ended": T + 49 * 60, "batch": 1}, True)])
def test_an_end_that_was_not_measured_leaves_no_bound(store, closed, drained, attempt, is_bound):
    lines = run_lines(**SMALL, vary=after(47, drained=drained), attempt=attempt)
    store.load(*(line.replace("closed=1", f"closed={closed}") for line in lines))
    [attempt] = store.ask("job", 1)["attempts"]
    assert attempt["memory_need"]["is_bound"] == is_bound
    assert memory_lines(attempt) == (["#SBATCH --mem=1280M"] if is_bound else [])


def test_a_node_that_was_not_seen_leaves_no_bound(store):
    store.load(Stream("n2").node(T))
    attempt = report(store, **SMALL, attempt={"nodes": 2, "node_list": "n[1-2]"})
    assert not attempt["memory_need"]["is_bound"]


def test_the_report_shows_a_range_only_where_it_is_wide(store):
    store.load(*run_lines(**SMALL, peak_bound_bytes=8 * GIB),
               *run_lines(job=2, **SMALL, peak_bound_bytes=GIB + 64 * MIB))
    wide, narrow = (" ".join(store.run("job", job).stdout.split()) for job in (1, 2))
    assert "needed 1 GiB to 8 GiB of 32 GiB" in wide
    assert "It needed 1 GiB to 8 GiB of the 32 GiB" in wide
    assert "1 GiB of 32 GiB" in narrow and "1 GiB to" not in narrow


@pytest.mark.parametrize("job, is_found", [
    ({**SLOW, "refault_bytes": 100 * MIB}, True),
    ({**SLOW, "refault_bytes": 20 * MIB}, False),
    ({**FULL, "refault_bytes": 100 * MIB}, False),
    ({**SLOW, "refault_bytes": 100 * MIB, "mem_cache_bytes": GIB, "peak_charged_bytes": 9 * GIB},
     False),
    ({**FULL, "refault_bytes": 100 * MIB, "psi_mem_pct": 21}, True),
    ({**FULL, "refault_bytes": 100 * MIB, "psi_mem_pct": 19}, False),
    ({**SLOW, "psi_mem_pct": 50}, True),
    ({**SLOW, "refault_bytes": 0, "psi_mem_pct": 50, "read_bytes": 40 * MIB}, False),
    ({**SLOW, "refault_bytes": 0, "psi_mem_pct": 50}, True),
], ids=["refaults", "a second pass", "busy all the same", "under its limit", "pressure",
        "little pressure", "pressure where refaults are not counted", "a streamer's reclaim",
        "a mapping too large for the kernel to remember"])
def test_thrashing_is_told_from_a_full_cache(store, job, is_found):
    found = findings(report(store, **job))
    assert "memory_limit" not in found and ("thrashing" in found) == is_found
    if is_found:
        assert list(found) == ["thrashing"]
        assert found["thrashing"]["sbatch"] == ["#SBATCH --mem=64G"]


def test_thrashing_is_unchecked_only_at_a_limit_with_nothing_to_tell_by(store):
    assert unchecked(report(store, **FULL))["thrashing"] == "not measured"
    assert "thrashing" not in unchecked(report(store, job=2))
