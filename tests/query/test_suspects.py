"""gridlog hosts --suspect: what makes a host suspect, and what does not."""

import subprocess

import pytest

from support import BUILD, run
from support.lines import T, iso, pick
from support.running import finished

USERS = ["ann", "bob", "cyd", "ann"]


def suspects(store, *arguments):
    return {host["host_id"]: host for host in
            store.ask("hosts", "--suspect", *arguments, now=T)["hosts"]}


def test_each_kind_of_evidence_names_its_host_with_the_users_that_it_rests_on(store):
    store.load(*finished(USERS, n1={"gflops": 40}, n2={"clock_ghz": 1.6}, n3={"fabric_errors": 1}),
               *finished(USERS, ["n5"], 10, "NODE_FAIL"), *finished(USERS * 3, ["n6", "n7"], 20))
    found = suspects(store)
    assert {name: [pick(each, "kind", "figure", "jobs", "of_jobs", "users")
                   for each in host["evidence"]] for name, host in found.items()} == {
        "n1": [["slow", 50, 4, 4, 3]], "n2": [["low_clock", 1.6, 4, 4, 3]],
        "n3": [["fabric_errors", 1200, 4, 4, 3]], "n5": [["failed_jobs", None, 4, 4, 3]]}
    assert (found["n1"]["users"], found["n1"]["evidence"][0]["examples"]) == (3, [4, 3, 2])
    assert list(suspects(store, "-w", "n[2,4]")) == ["n2"] and not suspects(store, "-S", "now-1d")
    table = store.run("hosts", "--suspect", now=T).stdout
    assert "4 of 4 jobs ran 50% slower here than on their other nodes" in table
    assert max(map(len, table.splitlines())) <= 100


def test_a_gpu_s_errors_and_throttling_are_evidence_and_a_program_s_xids_are_not(file_store):
    file_store.load(*finished(USERS, n1={"gpu_xid": 79}, n2={"gpu_slowed_pct": 30},
                              n3={"gpu_xids": 5, "gpu_capped_pct": 100}),
                    *(line.replace(" gpus=0 ", " gpus=2 ")
                      for line in finished(USERS * 3, ["n6", "n7"], 20)))
    assert {name: [pick(each, "kind", "figure") for each in host["evidence"]]
            for name, host in suspects(file_store).items()} == {
        "n1": [["gpu_errors", 1]], "n2": [["gpu_throttled", 30]]}


@pytest.mark.parametrize("lines", [
    lambda: finished(["ann"] * 30, n1={"gflops": 20}),
    lambda: finished(["ann"] * 30, ["n1"], state="FAILED") + finished(USERS * 9, ["n2"], 40),
    lambda: finished(USERS * 3, state="FAILED"),
    lambda: finished(USERS * 3, **{f"n{i}": {"clock_ghz": 1} for i in range(1, 5)}),
    lambda: finished(USERS * 3, n1={"busy": 0, "gflops": 0, "clock_ghz": 0.8}),
    lambda: finished(USERS, n1={"gflops": 20}) + finished(USERS * 3, first=10),
], ids=["one user's uneven work", "one user's failures", "failures everywhere", "--cpu-freq",
        "an idle node", "a node that is well again"])
def test_these_make_no_suspect(file_store, lines):
    file_store.load(*lines())
    assert "No host is suspect" in file_store.run("hosts", "--suspect", now=T).stdout


def test_a_host_that_turned_bad_is_found_despite_its_good_days(file_store):
    file_store.load(*finished(USERS * 8), *finished(USERS, first=40, n2={"gflops": 50}))
    assert pick(suspects(file_store)["n2"]["evidence"][0], "jobs", "of_jobs") == [4, 4]
    assert "need --suspect" in file_store.refusal("hosts", "-S", "now-1d")
    assert "choose one" in file_store.refusal("hosts", "--suspect", "--retire=n2")


@pytest.mark.parametrize("nodes, hours", [(30, 24), pytest.param(500, 48, marks=pytest.mark.slow)])
def test_the_simulator_s_slow_node_is_found_and_no_other(file_store, nodes, hours):
    with subprocess.Popen([BUILD / "gridlog", "simulate", f"--nodes={nodes}", f"--hours={hours}",
                           "--epoch=1h", "--end", iso(T)], stdout=subprocess.PIPE) as simulator:
        run("gridlog", "load", "--db", file_store.path, "-", stdin=simulator.stdout)
    assert list(suspects(file_store)) == ["sim023"]
