"""A store that is made anew has the imports and retirements too."""

import gzip

from support import BUILD, released, wait_for
from support.lines import Store, Stream
from support.pipeline import Processes, append, rows


def test_the_documented_command_rebuilds_the_whole_store(store, tmp_path):
    archive = released.archive(tmp_path / "log")[0]
    (tmp_path / "conf").write_text(f"[store]\narchive = {archive}\n")
    store.ask("load", *archive.parent.glob("archive.log*"), config=tmp_path / "conf")
    released.check_answers(store)


def test_the_loader_fills_a_new_store_whole_and_reads_a_kept_file_once(store, tmp_path):
    archive = released.archive(tmp_path / "log")[0]
    assert store.follow(archive).count("whose lines the store lacks") == 2
    released.check_answers(store)
    assert store.follow(archive) == ""


def test_a_running_loader_refills_a_store_that_is_deleted(tmp_path):
    store, processes = Store(tmp_path / "gridlog.db"), Processes(tmp_path)
    archive = released.archive(tmp_path / "log")[0]

    def await_kept_files():
        wait_for(lambda: rows(store.path, "SELECT 1 FROM retirement_samples"))

    try:
        processes.start(BUILD / "gridlog-load", "--db", store.path, "--archive", archive)
        await_kept_files()
        for path in tmp_path.glob("gridlog.db*"):
            path.unlink()
        append(archive, archive.read_text().splitlines(True)[-1])
        await_kept_files()
    finally:
        processes.end()
    released.check_answers(store)


def test_the_address_check_does_not_apply_to_kept_files_of_several_batches(file_store, tmp_path):
    stream = Stream("import")
    (tmp_path / f"import-20260101T000000Z-{stream.stream:016x}.log.gz").write_bytes(gzip.compress(
        "".join(stream.line("retirement", released.END, retired=0) + "\n"
                for _ in range(20_000)).encode(), 1))
    (tmp_path / "hosts").write_text("10.0.0.1 n1\n")
    (tmp_path / "conf").write_text(f"[senders]\naddresses = {tmp_path}/hosts\n")
    file_store.follow(tmp_path / "archive.log", "-c", tmp_path / "conf")
    assert file_store.sql("SELECT first_seq, last_seq FROM ledger") == [["1", "20000"]]
