"""One browser for all tests of the dashboard. Each test runs on SQLite, and as a slow case on
PostgreSQL behind nginx. A module may have a `store` of its own, made with `site.store`."""

import contextlib
import functools
import os
import tempfile
from pathlib import Path

import pytest

from support import run
from support.browser import chromium
from support.lines import Store
from support.nginx import behind_nginx
from support.server import NOW, Server


class Site:
    """Makes stores and servers, in one of the two forms."""

    def __init__(self, folders, postgres=None):
        self.folders, self.postgres, self.has_proxy = folders, postgres, postgres is not None

    def store(self, *lines):
        store = Store(self.postgres.new_store() if self.postgres
                      else self.folders.mktemp("web") / "gridlog.db")
        store.load(*lines)
        return store

    @contextlib.contextmanager
    def serve(self, store, **settings):
        with tempfile.TemporaryDirectory(prefix="gridlog-") as name:
            folder = Path(name)
            folder.chmod(0o755)
            with (behind_nginx(folder, store.path, **settings) if self.has_proxy
                  else Server(folder, store.path, **settings).start()) as server:
                yield server


@pytest.fixture(scope="session", params=["sqlite", pytest.param("nginx", marks=pytest.mark.slow)])
def site(request, tmp_path_factory):
    if request.param == "sqlite":
        return Site(tmp_path_factory)
    if os.geteuid() != 0:
        pytest.skip("nginx needs root to change its user")
    return Site(tmp_path_factory, request.getfixturevalue("postgres"))


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def simulated_lines():
    """Two hours of 16 nodes, in the cluster `simulated`."""
    return run("gridlog", "simulate", "--nodes=16", "--hours=2", f"--end={NOW}").stdout.splitlines()


@pytest.fixture(scope="session")
def store(site, simulated_lines):
    return site.store(*simulated_lines)


@pytest.fixture(scope="module")
def server(site, store):
    with site.serve(store) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """An operator's browser. A test takes the console's errors if it expects any."""
    if browser.user != (server, "olga"):
        browser.leave()
        browser.log_in(server, "olga")
    yield browser
    assert browser.errors() == []


@pytest.fixture
def ask(store, server):
    """The command line, with the server's thresholds."""
    return functools.partial(store.ask, config=server.config, cluster="simulated", now=NOW)
