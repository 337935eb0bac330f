"""An upgrade by dpkg, of packages that hold the maintainer scripts and nothing else."""

import shutil
import subprocess

import pytest

from support import TOP, released, wait_for
from support.pipeline import append, lines

STORE = "/var/lib/gridlog/gridlog.db"
ARCHIVE = "/var/log/gridlog/archive.log"

# In place of systemd: it tells whether the store answers at the time of each restart.
INVOKE = """#!/bin/sh
gridlog usage --cluster alpha >/dev/null 2>&1 && state=answers || state=refuses
echo "$*: the store $state"
"""


def make_package(folder, name, depends=""):
    control = folder / name / "DEBIAN"
    control.mkdir(parents=True)
    control.chmod(0o755)
    (control / "control").write_text(f"Package: {name}\nVersion: 1\nArchitecture: all\n{depends}"
                                     "Maintainer: nobody\nDescription: scripts\n")
    for path in TOP.glob(f"debian/{name}.*"):
        if path.suffix in (".postinst", ".triggers"):
            shutil.copyfile(path, control / path.suffix[1:]).chmod(0o755)
    subprocess.run(["dpkg-deb", "--build", folder / name], check=True, capture_output=True)
    return folder / f"{name}.deb"


@pytest.fixture
def upgrade(machine, short_dir):
    """The packages are installed. Calling it installs them again, and gives what dpkg printed."""
    if not shutil.which("dpkg-deb"):
        pytest.skip("dpkg is not installed")
    packages = [make_package(short_dir, "gridlog-common"),
                make_package(short_dir, "gridlog-centre", "Depends: gridlog-common\n")]
    (short_dir / "deb-systemd-invoke").write_text(INVOKE)
    (short_dir / "deb-systemd-invoke").chmod(0o755)
    machine.run("mkdir", "-p", "/var/lib/dpkg/updates", "/var/lib/dpkg/info")
    machine.run("touch", "/var/lib/dpkg/status")

    def install():
        return machine.run("env", f"PATH={short_dir}:{machine.ENVIRONMENT['PATH']}", "dpkg",
                           "--install", *packages)

    assert "igrat" not in install()
    return install


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_an_upgrade_migrates_before_the_restart_while_a_loader_waits(machine, upgrade, user,
                                                                     processes, short_dir):
    if user != "root":
        machine.write("/etc/rsyslog.d/site.conf", f"$PrivDropToUser {user}\n")
    machine.run("gridlog-setup", "centre")
    machine.run("mkdir", "/run/systemd/system")
    machine.run("sh", "-c", f"rm {STORE}-*; cat $0 >{STORE}",
                released.file_store(short_dir / "released.db").path)
    append(short_dir / "waiting.log", lines(1, 10))
    machine.run("install", "-m", "644", short_dir / "waiting.log", ARCHIVE)
    loader = processes.start(*machine.enter, "setpriv", "--reuid", user,
                             "/usr/local/libexec/gridlog/gridlog-load", env=machine.ENVIRONMENT)
    assert b"older version" in loader.stderr.readline()

    restarts = [line for line in upgrade().splitlines() if "restart" in line]
    assert restarts == ["try-restart rsyslog.service: the store answers"]
    as_server = ["setpriv", "--reuid=gridlog", "--regid=gridlog", "--clear-groups", "gridlog"]
    wait_for(lambda: '"success":true' in "".join(
        machine.run(*as_server, "stats", "--json", "--cluster", "test", status=None).split()))
    assert machine.run("stat", "-c", "%U %G %a", STORE, f"{STORE}-wal",
                       f"{STORE}-shm").splitlines() == [f"{user} gridlog 640"] * 3


def test_without_a_store_an_upgrade_succeeds_and_says_what_to_run(machine, upgrade):
    said = upgrade()
    assert "is missing" in said and "run 'gridlog-setup --migrate'" in said
    assert machine.run("find", "/var/lib", "-name", "gridlog.db*") == ""


def test_a_server_that_was_away_is_migrated_by_the_command_that_the_upgrade_names(
        machine, upgrade, postgres, short_dir):
    link = short_dir / "socket"
    store = released.server_store(postgres)
    machine.write(machine.CONFIG,
                  f"[store]\ndb = {store.path.replace(str(postgres.folder), str(link))}\n")
    said = upgrade()
    assert "cannot be reached" in said and "run 'gridlog-setup --migrate'" in said

    link.symlink_to(postgres.folder)
    other = released.file_store(short_dir / "other.db")
    machine.run("env", f"GRIDLOG_DB={other.path}", "gridlog-setup", "--migrate")
    assert released.as_reader(store).ask("stats", cluster="alpha", now=released.END)["total_hosts"]
    assert "older version" in other.refusal("stats")
