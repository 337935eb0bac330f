"""Fixtures for every black-box test. GRIDLOG_BUILD names the build under test."""

import contextlib
import os
import shutil
import tempfile
import zlib
from pathlib import Path

import pytest

from support.lines import Store
from support.postgres import Postgres, citus_cluster, why_not, why_not_citus

# Every store on a server is then spread over Citus workers.
DISTRIBUTED = os.environ.get("GRIDLOG_DISTRIBUTED") == "1"


def pytest_addoption(parser):
    parser.addoption("--cases", choices=["sample", "others"],
                     help="a sample of the cases, for the sanitized build, or all the others")


def sample_of(items):
    """One case of every third test in each file."""
    cases = {}
    for item in items:
        if not item.get_closest_marker("unsanitized"):
            cases.setdefault(item.path, {}).setdefault(item.originalname, []).append(item)
    # The name picks the case, so that no engine or other parameter is always left out.
    return {each[zlib.crc32(name.encode()) % len(each)]
            for tests in cases.values() for name, each in list(tests.items())[1::3]}


def pytest_collection_modifyitems(config, items):
    """Tests marked slow run only with GRIDLOG_SLOW=1."""
    kept = [item for item in items
            if os.environ.get("GRIDLOG_SLOW") == "1" or not item.get_closest_marker("slow")]
    if wanted := config.getoption("cases"):
        chosen = sample_of(kept)
        kept = [item for item in kept if (item in chosen) == (wanted == "sample")]
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test sees this machine's own config, store, collector or time zone."""
    for name in ("GRIDLOG_DB", "GRIDLOG_SERVER", "GRIDLOG_TOKEN", "GRIDLOG_CONTROL", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GRIDLOG_CONFIG", os.devnull)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    # A sanitizer's report must not look like an ordinary refusal, which exits with 1.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:quarantine_size_mb=16")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


@pytest.fixture
def short_dir():
    """A folder that other users can enter, with a path short enough for Unix sockets."""
    path = Path(tempfile.mkdtemp(prefix="gridlog-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def samples():
    """Captured machines, cgroups and job traces, which are not part of the project."""
    path = os.environ.get("GRIDLOG_SAMPLES")
    if not path or not Path(path).is_dir():
        pytest.skip("GRIDLOG_SAMPLES does not name a folder of captured samples")
    return Path(path)


@pytest.fixture(scope="session")
def citus():
    if reason := why_not_citus():
        pytest.skip(reason)
    with citus_cluster() as coordinator:
        yield coordinator


@pytest.fixture(scope="session")
def postgres(request):
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.ExitStack() as stack:
        yield request.getfixturevalue("citus") if DISTRIBUTED else stack.enter_context(Postgres())


@pytest.fixture
def file_store(tmp_path):
    """An SQLite store that is not made yet."""
    return Store(tmp_path / "gridlog.db")


@pytest.fixture
def server_store(postgres, tmp_path, monkeypatch):
    """The same in PostgreSQL. What would be kept beside a file is kept in tmp_path."""
    monkeypatch.chdir(tmp_path)
    store = Store(postgres.new_store())
    if DISTRIBUTED:
        store.ask("db", "distribute")
    return store


@pytest.fixture
def store(request):
    return request.getfixturevalue(getattr(request, "param", "file_store"))


def pytest_generate_tests(metafunc):
    """A test of the store or of a query runs on both engines, unless its module chooses one."""
    folders = metafunc.definition.path.relative_to(Path(__file__).parent).parts
    if "store" in metafunc.fixturenames and folders[0] in ("query", "store", "upgrade") and (
            not hasattr(metafunc.module, "store")):
        metafunc.parametrize("store", ["file_store", "server_store"], ids=["sqlite", "postgres"],
                             indirect=True)
