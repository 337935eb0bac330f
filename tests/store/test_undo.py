"""After `gridlog import --undo`, a store answers as if it had never had the import."""

import contextlib
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, wait_for
from support.dumps import PENDING, RUNNING, dump, job, kept_lines
from support.lines import DAY, HOUR, Store, Stream, T, iso, pick
from support.views import query
from support.world import LENGTH, World, answers

NOW = T + 20 * DAY
VIEWS = ["gridlog_jobs", "gridlog_hosts", "gridlog_grid", "gridlog_poll_samples"]


def everything(store):
    return [*answers(store), store.ask("waste", now=T + DAY), store.ask("jobs", limit=0, now=NOW),
            store.ask("usage", now=NOW),
            store.ask("series", start=T - DAY, end=T + 3 * DAY, bucket=HOUR),
            *(sorted(query(store, f"SELECT * FROM {view}")) for view in VIEWS)]


def brief(store):
    return [store.ask(*words, now=NOW) for words in (["jobs", "--limit", 0], ["usage"], ["stats"])]


def take(store, *rows, options=("--cluster", "alpha")):
    done = subprocess.run([BUILD / "gridlog", "import", "-", "--db", store.path, "--json",
                           *options], input=dump(*rows), text=True, capture_output=True, check=True)
    return json.loads(done.stdout)["kept"]


def row(number, submitted, started, ended, **cells):
    return job(number, **{"Submit": iso(submitted), "Start": iso(started), "End": iso(ended),
                          **cells})


def states(store):
    return [entry["state"] for entry in store.ask("import", "--list")["imports"]]


@pytest.fixture
def other(request, store, tmp_path):
    """A second store of the same engine."""
    if "://" in str(store.path):
        return Store(request.getfixturevalue("postgres").new_store())
    (tmp_path / "other").mkdir()
    return Store(tmp_path / "other" / "gridlog.db")


def random_rows(world, chance, account):
    """Some of the world's attempts, told differently, and some that it does not have."""
    rows = [row(900 + number, T + number, T + 60, T + 99, JobID=f"900_{number}", Account=account)
            for number in chance.sample(range(6), 3)]
    for result in world.results:
        if isinstance(result.batch, int) and chance.random() < 0.7:
            submitted, _, started, ended = result.times
            rows.append(row(result.workunit, submitted, started, ended + chance.choice([0, 0, 7]),
                            Account=account, NodeList=chance.choice(["n1", "n[2-7]"]),
                            AllocTRES=f"cpu={chance.randint(1, 9)}")
                        | chance.choice([{}, {}, {}, RUNNING, PENDING]))
    return rows


@pytest.mark.parametrize("undone", [pytest.param(0, marks=pytest.mark.slow), 1, 2])
def test_other_imports_and_the_pollers_lines_stay_whole(store, other, undone):
    world, chance = World(40 + undone), random.Random(undone)
    live = [line for line in world.lines if "source=import" not in line and (
        "kind=attempt" not in line or " job=100 " in line or " job=150 " in line
        or chance.random() < 0.5)]
    live.append(world.slurm.poll(T + LENGTH, census=1, previous=T + LENGTH - 20))
    store.load(*live[::2])
    kept = [take(store, *random_rows(world, chance, account)) for account in ("a", "b", "c")]
    store.load(*live[1::2])
    other.load(*live)
    other.ask("load", *kept[:undone], *kept[undone + 1:])
    expected = everything(other)
    assert brief(store) != brief(other)

    store.ask("import", undo=kept[undone])
    assert everything(store) == expected
    assert states(store) == ["loaded", "loaded"]


def test_a_dump_in_the_wrong_zone_is_undone_and_imported_in_the_right_one(store, other, tmp_path):
    rows = [job(1), job(2, **RUNNING), job("3_[1-4]", JobIDRaw=3, **PENDING)]
    wrong = Path(take(store, *rows, options=("--timezone", "Asia/Tokyo")))
    hidden = Path(store.ask("import", undo=wrong.name)["undone"])
    assert hidden.exists() and not list(tmp_path.glob("import-*")) and states(store) == []

    kept = take(store, *rows, options=("--timezone", "UTC"))
    assert list(tmp_path.glob("import-*")) == [Path(kept).resolve()]
    other.ask("load", kept)
    assert brief(store) == brief(other)


def test_a_cluster_that_only_the_import_named_is_gone(store):
    store.load(Stream().node(T))
    before = brief(store)
    store.ask("import", undo=take(store, job(Cluster="typo"), job(Cluster="alpha"), options=()))
    assert [pick(reply, "cluster") for reply in brief(store)] == [["alpha"]] * 3
    assert brief(store)[:2] == before[:2]


def test_two_uses_of_an_id_that_the_import_joined_are_apart_again(store):
    slurm = Stream("ctl")
    store.load(*(slurm.attempt(at + 60, 1, at, "COMPLETED", started=at, ended=at + 60)
                 for at in (T, T + 3 * DAY)))
    before = brief(store)
    for _ in range(2):
        kept = take(store, row(1, T + 61, T + 61, T + 3 * DAY))
        assert store.ask("stats")["total_batches"] == 1
        store.ask("import", undo=kept)
        assert brief(store) == before


def test_an_end_that_the_poller_took_from_accounting_stays(store, other):
    rows = [row(1, T, T, T + 60, NodeList=",".join(f"n{number}x" for number in range(2000)))]
    lines = kept_lines({"kept": take(other, *rows)})[:-1]
    assert {line["kind"] for line in lines} == {"attempt", "placement"}
    store.load(*(" ".join(f"{key}={value or '-'}" for key, value in {
        **line, "stream": "00000000000000a1", "seq": seq, "host": "ctl",
        "source": "sacct"}.items()) + " end"
        for seq, line in enumerate(lines, 1)))
    before = store.ask("jobs", now=NOW)
    store.ask("import", undo=take(store, *rows))
    assert store.ask("jobs", now=NOW) == before and before["jobs"][0]["nodes"] == 2000


def test_the_list_tells_of_each_import_and_cluster(store, other, tmp_path):
    kept = take(store, row(1, T, T, T + 60, Cluster="a"), row(2, T + 5, T + 5, T + 9, Cluster="b"),
                options=())
    Path(take(store, job())).unlink()
    unloaded = shutil.move(take(other, job(7)), tmp_path / "import-x-0000000000000007.log.gz")
    assert [pick(entry, "cluster", "start_time", "records", "state", "kept")
            for entry in store.ask("import", "--list")["imports"][:3]] == [
        ["a", iso(T), 1, "loaded", kept], ["b", iso(T + 5), 1, "loaded", kept],
        [None, None, None, "file_missing", None]]
    assert states(store)[3:] == ["not_loaded"]
    assert "file_missing" in store.run("import", "--list").stdout
    assert store.ask("import", undo=unloaded)["records"] == 0
    assert len(states(store)) == 3


def test_an_undo_needs_the_files_of_imports_that_overlap_it(file_store):
    store = file_store
    long_ago, first, second = (take(store, row(1, at, at, at + 60)) for at in (T - 9 * DAY, T, T))
    Path(long_ago).unlink()
    Path(first).unlink()
    before = brief(store)
    assert first[-23:] + " is missing" in store.refusal("import", undo=second)
    assert brief(store) == before and Path(second).exists()
    store.ask("import", "--force", undo=second)
    assert store.ask("usage")["results"] == [1]


def test_an_import_whose_jobs_were_pruned_is_not_half_undone(file_store, tmp_path):
    store, config = file_store, tmp_path / "gridlog.conf"
    config.write_text("[store]\nkeep_jobs = 2d\n")
    kept = take(store, row(1, T, T, T + 60), row(2, T + 9 * DAY, T + 9 * DAY, T + 9 * DAY + 60))
    store.load(*(Stream().node(at) for at in range(T, T + 10 * DAY, DAY // 2)))
    store.ask("db", "prune", config=config, now=T + 9 * DAY)
    before = brief(store)
    assert "keep_jobs" in store.refusal("import", undo=kept)
    assert brief(store) == before and Path(kept).exists()


def test_only_a_kept_file_of_this_store_is_undone(file_store, tmp_path):
    (tmp_path / "other").mkdir()
    foreign = take(Store(tmp_path / "other" / "gridlog.db"), job())
    kept = take(file_store, job())
    for name in "sacct.txt", foreign:
        assert "--list" in file_store.refusal("import", undo=name)
    Path(kept).write_bytes(Path(kept).read_bytes()[:-20])
    assert "cut short" in file_store.refusal("import", undo=kept)
    assert Path(foreign).exists() and file_store.ask("usage")["results"] == [1]
    file_store.refusal("import", status=2)
    file_store.refusal("import", "--list", "sacct.txt", status=2)


def open_if_read(pipe):
    with contextlib.suppress(OSError):
        return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)


def test_an_undo_that_is_killed_changes_nothing_and_can_be_repeated(file_store, tmp_path):
    store = file_store
    first = Path(take(store, job(1)))
    before = brief(store)
    kept = Path(take(store, job(1, Account="other"), job(2)))
    during = brief(store)

    # A pipe in place of the other import's file holds the undo in mid-transaction.
    first.rename(tmp_path / "aside")
    os.mkfifo(first)
    undo = subprocess.Popen([BUILD / "gridlog", "import", "--db", store.path, "--undo", kept])
    pipe = wait_for(lambda: open_if_read(first))
    undo.kill()
    undo.wait()
    os.close(pipe)
    (tmp_path / "aside").rename(first)
    assert brief(store) == during and states(store) == ["loaded", "loaded"]

    # As when it is killed between hiding the file and its commit.
    kept.rename(tmp_path / kept.name.replace("import-", ".undone-"))
    assert states(store) == ["loaded", "undo_interrupted"]
    for records in 2, 0:
        assert store.ask("import", undo=kept)["records"] == records
        assert brief(store) == before
