"""The report of a job on a part of a GPU, or on a faulty one."""

import pytest

from support.runs import GIB, after, findings, report, working

IDLE = {"gpu_busy_pct": 1, "gpu_mem_bytes": GIB, **working(1)}
ALONE = {"gpus": 1, "gpus_how": 0, "gpu_min_pct": 1, "gpu_mem_total_bytes": 80 * GIB}
SHARING = {"gpus": None, "gpus_how": 2, "gpu_part": 2}


@pytest.mark.parametrize("job", [ALONE, {**ALONE, "vary": after(10, **SHARING)}])
def test_a_job_with_a_shard_is_charged_no_card_even_while_it_is_alone_on_one(file_store, job):
    attempt = report(file_store, **IDLE, **job, attempt={"gpus": 0, "gpu_shares": 1})
    assert attempt["gpu"]["figures_of"] == "processes"
    assert attempt["figures"]["gpu_busy_pct"]["how"] == "shared"
    assert not findings(attempt) and not attempt["wasted_gpu_hours"]
    assert "its processes, 1" in file_store.run("job", 1).stdout


def test_an_instance_is_judged_as_the_gpu_that_slurm_counts_it_as(file_store):
    attempt = report(file_store, **IDLE, **ALONE, gpu_part=1)
    assert "gpu_unused" in findings(attempt) and "1 MIG slice" in file_store.run("job", 1).stdout


def test_errors_are_reported_however_short_the_run(file_store):
    attempt = report(file_store, minutes=2, **ALONE, gpu_capped_pct=40,
                     vary=after(1, gpu_xids=2, gpu_xid=48, gpu_ecc_errors=1))
    assert "Xid 48 and 1 uncorrected memory error" in findings(attempt)["gpu_errors"]["evidence"]
    text = file_store.run("job", 1).stdout
    assert "2 Xid events" in text and "40% of the time at its power limit" in text
