"""Answers are a function of the lines: seeded clusters, held against a model of what happened."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.lines import DAY, Store, T
from support.runs import GIB, run_lines, working
from support.world import LENGTH, World, answers


def core_seconds(result, now):
    is_lost_task = result.outcome == "no_reply" and not isinstance(result.batch, int)
    if is_lost_task and result.stage(now) == "done":
        return 0  # only the time in which it was heard from
    return result.cpus * max(min(now, result.times[3]) - result.times[2], 0)


def load_at_once(store, batches, loaders):
    """Returns how many lines were new."""
    with ThreadPoolExecutor(loaders) as pool:
        return sum(pool.map(lambda batch: store.load(*batch)["loaded"], batches))


@pytest.mark.parametrize("seed", range(3))
def test_the_answers_are_what_happened(store, seed):
    world = World(seed)
    store.load(*world.lines)
    for now in world.random.sample(range(T, T + 2 * LENGTH), 6):
        expected, reply = world.counts(now), store.ask("stats", now=now)
        assert {key: reply[key] for key in expected} == expected

        usage = store.ask("usage", now=now)
        assert sum(usage["results"]) == sum(bool(result.stage(now)) for result in world.results)
        for row, account in enumerate(usage["keys"]):
            results = [result for result in world.results if result.account == account]
            expected = world.counts(now, results)
            claimed = sum(core_seconds(each, now) for each in results
                          if account and not isinstance(each.batch, int))
            assert (usage["core_seconds"][row], usage["core_seconds_claimed"][row]) == (
                sum(core_seconds(each, now) for each in results) - claimed, claimed)
            for key in "batches", "workunits":
                assert usage[key][row] == expected[f"total_{key}"]
            for key in "results_inactive", "results_unsent", "results_done", "outcomes_success":
                assert usage[key][row] == expected[key]

    moments = sorted(int(line.split(" at=")[1].split()[0]) // 1000 for line in world.lines
                     if "source=import" not in line)
    series = store.ask("series", start=T, end=T + 2 * LENGTH, bucket=60)
    assert series["samples"] == [2] * 40
    for bucket in range(40):
        expected = world.counts(max(at for at in moments if at < T + 60 * (bucket + 1)))
        assert {key: series[key][bucket] for key in expected} == expected


@pytest.mark.parametrize("seed, loaders", [
    (4, 1), (5, 1), (6, 3), (7, 3),
    *(pytest.param(seed, 3, marks=pytest.mark.slow) for seed in range(8, 28))])
def test_any_order_any_repeats_and_any_batches_give_the_same_answers(store, tmp_path, seed,
                                                                     loaders):
    world = World(seed)
    chance = world.random
    # Lost lines, censuses and listings too, which the model does not follow.
    lines = [line for line in world.lines if "kind=attempt" not in line or chance.random() < 0.8]
    lines += [world.slurm.attempt(T, job, T, "PENDING") for job in (100, 150)]
    for at in chance.sample(range(T, T + 2 * LENGTH), 8):
        lines += [world.slurm.poll(at, census=1, previous=at - 50),
                  world.slurm.listing(at, chance.choice(["n1", "n9"]), listed=chance.randrange(2),
                                      drained=chance.randrange(2))]
    whole, mixed = Store(tmp_path / "whole.db"), store
    whole.load(*lines)

    shuffled = lines + chance.choices(lines, k=len(lines) // 2)
    chance.shuffle(shuffled)
    cuts = [0, *sorted(chance.sample(range(len(shuffled)), 12)), len(shuffled)]
    batches = [shuffled[a:b] for a, b in zip(cuts, cuts[1:])]
    assert load_at_once(mixed, batches, loaders) == len(lines)
    assert answers(mixed) == answers(whole)


@pytest.mark.parametrize("seed, kind, loaders", [(0, "file_store", 1), (1, "server_store", 3)])
def test_a_report_and_its_profile_do_not_depend_on_the_order_of_its_lines(request, tmp_path, seed,
                                                                          kind, loaders):
    chance = random.Random(seed)

    def vary(node, minute):
        cores = chance.uniform(6, 8) if minute < 150 else 0
        return None if chance.random() < 0.1 else {
            **working(cores), "gflops": chance.choice([None, 7, 90.125]),
            "mem_used_bytes": GIB + minute * chance.randrange(10**8, 10**8 + 999)}

    lines = run_lines(nodes=2, minutes=240, vary=vary)
    # A second collector on each host, whose lines replace the first one's or yield to them.
    lines += chance.sample(run_lines(nodes=2, minutes=240, vary=vary)[1:], 20)
    whole, mixed = Store(tmp_path / "whole.db"), request.getfixturevalue(kind)
    whole.load(*lines)
    shuffled = lines + chance.choices(lines, k=100)
    chance.shuffle(shuffled)
    load_at_once(mixed, [shuffled[first:first + 150] for first in range(0, len(shuffled), 150)],
                 loaders)

    assert whole.ask("job", 1)["attempts"][0]["finding_names"] == ["stalled", "memory_growth"]
    for question in [("job", 1, "--series"), ("waste",), ("jobs",)]:
        assert mixed.ask(*question, now=T + DAY) == whole.ask(*question, now=T + DAY)
