import subprocess
from pathlib import Path

import pytest

from support.counters import Pmu


@pytest.fixture(scope="session")
def pmu_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "pmu.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
                    Path(__file__).with_name("pmu.c")], check=True)
    return library


@pytest.fixture
def pmu(machine, pmu_library):
    return Pmu(machine, pmu_library)


@pytest.fixture
def count_with(start, pmu):
    """Starts a collector on the made-up PMU, and returns it once it is counting."""
    def start_one(*arguments, **settings):
        collector = start(*arguments, popen={"env": pmu.environment}, **settings)
        for _ in range(2):  # the first count may come before the counters are open
            pmu.count({})
            collector.sample()
        return collector

    return start_one
