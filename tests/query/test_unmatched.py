"""An answer about a mistyped host, or about some jobs, does not pass for one about all."""

import pytest

from support.lines import HOUR, Stream, T


@pytest.mark.parametrize("command", [["hosts"], ["hosts", "--suspect"], ["nodes"],
                                     ["nodes", "--part", "gpu"]], ids=" ".join)
def test_an_unknown_host_is_named_on_standard_error(file_store, command):
    file_store.load(Stream("n1").node(T))
    assert "--hosts: 'n[2-3]' is unknown to the store" in file_store.run(
        *command, "-w", "n[1-3]", now=T + 1).stderr
    assert file_store.run(*command, "-w", "n1", now=T + 1).stderr == ""


def test_one_users_share_is_not_told_as_how_full_the_machine_was(file_store):
    slurm = Stream("ctl")
    file_store.load(slurm.listing(T, "n1", cpus=4, partitions="cpu"), *(
        slurm.attempt(T + HOUR, job, T, "COMPLETED", started=T, ended=T + HOUR, cpus=2, user=user,
                      partition="cpu") for job, user in enumerate("ab", 1)))

    def report(*options):
        return " ".join(file_store.run("report", *options, start=T, now=T + HOUR).stdout.split())

    assert "100.0% allocated," in report() and "100.0% allocated," in report("-p", "cpu")
    assert "50.0% allocated to the selected jobs," in report("-u", "a")
    assert "No such job ran" in report("-u", "c")
