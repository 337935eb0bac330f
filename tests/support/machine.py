"""A machine of namespaces, with gridlog installed, a real journald and a site's own rsyslog."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, wait_for
from support.pipeline import RSYSLOGD, certificates, read_line, require_namespaces

JOURNALD = "/lib/systemd/systemd-journald"

# Nothing that it writes reaches the real machine, and its imklog reads a pipe.
BOOT = f"""
set -e
cd "$0"
mkdir upper work dev
mount -t overlay -o lowerdir=/etc,upperdir=upper,workdir=work overlay /etc
for folder in /run /var/log /var/lib /var/spool /etc/rsyslog.d /etc/logrotate.d dev; do
    mkdir -p $folder && mount -t tmpfs -o mode=755 tmpfs $folder
done
cp -a /dev/null /dev/random /dev/urandom /dev/fd /dev/std* dev
mount --move dev /dev
mkfifo kmsg && mount --bind kmsg /proc/kmsg && exec 7<>kmsg
mount --bind "$1/usr/local" /usr/local

echo 0123456789abcdef0123456789abcdef >/etc/machine-id
mkdir -p /run/systemd/journal /run/systemd/journald.conf.d /var/spool/rsyslog /var/lib/rsyslog
printf '[Journal]\\nReadKMsg=no\\nForwardToSyslog=yes\\n' >/run/systemd/journald.conf.d/test.conf
ln -s /run/systemd/journal/dev-log /dev/log
ip link set lo up
SYSTEMD_LOG_TARGET=null {JOURNALD} &
until [ -S /run/systemd/journal/dev-log ]; do sleep 0.02; done
echo ready
wait
"""


def install(folder):
    """`make install`, to below the folder."""
    settings = set((BUILD / "Makefile").read_text().splitlines())
    if not {"prefix = /usr/local", "sysconfdir = ${prefix}/etc"} <= settings:
        pytest.skip("the build is not configured for /usr/local")
    subprocess.run(["make", "-s", "-C", BUILD, "install", f"DESTDIR={folder}"], check=True,
                   stdout=subprocess.DEVNULL, umask=0o022)
    return folder


class Machine:
    """Its config names itself as the centre, and it has the certificates for that."""

    CONFIG = "/usr/local/etc/gridlog/gridlog.conf"
    ENVIRONMENT = {"GRIDLOG_CONFIG": CONFIG, "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:"
                                                     "/usr/bin:/sbin:/bin"}

    def __init__(self, processes, folder, installed):
        require_namespaces()
        if not (Path(JOURNALD).exists() and shutil.which("ip")):
            pytest.skip("systemd or iproute2 is not installed")
        self.processes = processes
        (installed / "usr/local/etc").mkdir(exist_ok=True)
        outer = processes.start("unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc",
                                "--kill-child", "sh", "-c", BOOT, folder, installed)
        assert read_line(outer) == "ready\n"
        self.enter = ["nsenter", f"--target={outer.pid}", "--mount", "--net",
                      f"--pid=/proc/{outer.pid}/ns/pid_for_children"]
        self.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/usr/local/etc")
        self.run("mkdir", "/usr/local/etc/gridlog")
        self.run("cp", "-a", certificates(), "/usr/local/etc/gridlog/tls")
        self.write(self.CONFIG, "[ship]\ncentre = 127.0.0.1:20514\n")

    def run(self, *command, status=0, **options):
        """All that it printed. A status of None is not checked."""
        done = subprocess.run([*self.enter, *command], stdout=subprocess.PIPE, text=True,
                              stderr=subprocess.STDOUT, timeout=60,
                              env=self.processes.environment(**self.ENVIRONMENT), **options)
        assert status in (None, done.returncode), done.stdout
        return done.stdout

    def write(self, path, text):
        self.run("tee", path, input=text)

    def grep(self, pattern, *paths):
        return self.run("grep", "-rsho", pattern, *paths, status=None).splitlines()

    def start_rsyslog(self, umask=0o022):
        """As systemd does, which hands it the socket to which the journal forwards."""
        self.run(RSYSLOGD, "-N1")
        self.run("mkdir", "/run/systemd/system")
        self.processes.start(
            *self.enter, "sh", "-c", "exec systemd-socket-activate --datagram "
            "--listen /run/systemd/journal/syslog $(env | sed 's/=.*//; s/^/--setenv=/') "
            f"{RSYSLOGD} -n -iNONE", env=self.ENVIRONMENT, stderr=None, umask=umask)
        wait_for(lambda: self.run("sh", "-c", "logger knock; ls /run/gridlog/syslog"))
