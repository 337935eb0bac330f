"""The collector names a real job's program, though the job ends before any sample."""

import shutil

from support.jobs import PLUGIN, NodeCollector, needs_plugin
from support.slurm import Cluster

pytestmark = needs_plugin

# The shell is the busiest process, and the program lasts long enough for a look.
UNDER_A_SHELL = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; timeout 9 ./pw.x 2.5; true"
SCRIPTS = {UNDER_A_SHELL: "pw.x", "srun env KEY=secret bash -c './lmp 0'": "lmp"}


def test_a_short_job_is_named_after_its_program_and_not_its_launchers(short_dir):
    with Cluster(plugstack=f"optional {PLUGIN} control=$DIR/control.%n\n") as cluster:
        for name in SCRIPTS.values():
            shutil.copy(shutil.which("sleep"), cluster.out / name)
        collector = NodeCollector(cluster, short_dir / "n1", "n1")
        jobs = {cluster.submit(script, "--nodelist=n1", "--mem=100"): name
                for script, name in SCRIPTS.items()}
        for job in jobs:
            assert cluster.wait_for_end(job)["JobState"] == "COMPLETED"
            collector.closed(job)
        assert collector.stop() == 0
        assert {int(line["job"]): line["command"] for line in collector.records("job")} == jobs
        assert "secret" not in collector.output.read_text()
