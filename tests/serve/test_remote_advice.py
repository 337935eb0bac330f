"""`gridlog advise` through a server."""

import json

from support import TOP
from support.lines import HOUR, T, iso
from support.runs import GIB, working
from support.server import Server
from support.sized_runs import sized_run

SPEC = json.loads((TOP / "docs/openapi.json").read_text())
SCRIPT = "#!/bin/sh\n#SBATCH -c 8 --mem=2G --comment=private\n./private\n"


def test_the_runs_are_the_callers_and_only_those_that_it_may_see(file_store, tmp_path):
    for job, user, cores in (1, "ann", 1), (2, "bob", 3):
        file_store.load(*sized_run(job, mem=2 * GIB, **working(cores), attempt={"user": user}))
    (tmp_path / "job.sh").write_text(SCRIPT)
    with Server(tmp_path, file_store.path).start() as server:
        def advise(user, *flags, status=0):
            return server.client("advise", tmp_path / "job.sh", "--now", iso(T + HOUR), *flags,
                                 token=server.token(user), status=status)

        assert advise("ann").stdout == SCRIPT.replace("-c 8", "-c 1")
        assert advise("bob").stdout == SCRIPT.replace("-c 8", "-c 3")
        assert advise("olga", "--user=bob").stdout == SCRIPT.replace("-c 8", "-c 3")
        assert advise("ann", "--user=bob").stdout == SCRIPT
        assert "no job '2'" in advise("ann", "--job=2", status=1).stderr

        names = [each["name"] for each in SPEC["paths"]["/api/v1/advise"]["get"]["parameters"]
                 if "name" in each]
        given = {**dict.fromkeys(names, 1), "option": ["cpus-per-task=8", "mem=2G"], "keep": "time"}
        assert server.ask("advise", "ann", now=iso(T + HOUR), **given)["runs"] == 0  # no component
        del given["component"]
        reply = server.ask("advise", "ann", now=iso(T + HOUR), **given)
        assert reply["sbatch"] == ["#SBATCH --cpus-per-task=1"]
        assert set(reply) == set(SPEC["components"]["schemas"]["Advice"]["properties"])
        assert "not a value of --mem" in server.ask("advise", "ann", 400, option="mem=x")["message"]
