"""On Citus, no job is judged between a commit on the coordinator and the same on the workers."""

import subprocess
import time

import pytest

from support import BUILD, wait_for
from support.lines import Store
from support.postgres import citus_cluster, why_not_citus
from support.runs import run_lines


@pytest.mark.slow
def test_rows_wait_for_the_workers_commit(tmp_path):
    if reason := why_not_citus():
        pytest.skip(reason)
    with citus_cluster() as citus:
        store = Store(citus.url("postgres"))
        store.load(*run_lines(minutes=2))
        store.ask("db", "distribute")
        workers = [Store(f"postgresql://admin@/postgres?host={host}&port={port}") for host, port in
                   store.sql("SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0")]

        def set_standby(name):
            for worker in workers:
                worker.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
                worker.sql("SELECT pg_reload_conf()")

        def has_coordinator_committed():
            for worker in workers:
                worker.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
                           " WHERE wait_event = 'SyncRep' AND query LIKE 'PREPARE%'")
            return store.count("job_marks") > 0

        # A standby that does not exist holds up each worker's COMMIT PREPARED.
        set_standby("absent")
        time.sleep(0.5)
        (tmp_path / "empty").write_text("")
        with subprocess.Popen([citus.programs / "psql", "-Xq", "-d", store.path, "-c",
                               "INSERT INTO job_marks (cluster, job)"
                               " SELECT cluster, job FROM results;"
                               "UPDATE node_data SET seq = seq; UPDATE job_data SET seq = seq"]):
            try:
                wait_for(has_coordinator_committed, "the coordinator's commit", 30)
                loader = subprocess.Popen([BUILD / "gridlog", "load", "--db", store.path,
                                           tmp_path / "empty"])
                time.sleep(3)
                waiting = store.count("job_marks")
            finally:
                set_standby("")
        assert [waiting, loader.wait(), store.count("job_marks")] == [1, 0, 0]
