"""A site's [notify] config, with a sendmail and a command that keep what they are given."""

import contextlib
import email
import email.policy
import json
import shutil
import socket
import subprocess
import sys

import pytest

from support import run, wait_for
from support.lines import iso
from support.server import free_port

# It obeys the file NAME.does if there is one, in which $n is the number of this call.
RECORDER = """#!/bin/sh
n=$(($(cat "$0.calls" 2>/dev/null || echo 0) + 1)); echo $n >"$0.calls"
keep() { printf '%s\\n' "$@" >"$0.d/$n.arguments"; cat >"$0.d/$n.new"; mv "$0.d/$n.new" "$0.d/$n"; }
[ ! -e "$0.does" ] || . "$0.does"
keep "$@"
"""


def parse_mail(data):
    mail = email.message_from_bytes(data, policy=email.policy.default)
    assert not any(part.defects for part in mail.walk())
    if mail.is_multipart():
        mail.plain, mail.html = (mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    else:
        mail.plain, mail.html = mail.get_content(), None
    mail.words = " ".join(mail.plain.split())
    return mail


class Recorder:
    def __init__(self, path):
        self.path, self.folder, self.taken = path, path.with_suffix(".d"), set()
        self.folder.mkdir()
        path.write_text(RECORDER)
        path.chmod(0o755)

    def does(self, script):
        self.path.with_suffix(".does").write_text(script)

    def take(self):
        """The files of the calls since the last time."""
        new = sorted({int(path.name) for path in self.folder.iterdir() if path.name.isdigit()}
                     - self.taken)
        self.taken.update(new)
        return [self.folder / str(number) for number in new]


class Site:
    def __init__(self, folder, db):
        self.folder, self.db, self.config = folder, db, folder / "notify.conf"
        self.sendmail, self.command = Recorder(folder / "sendmail"), Recorder(folder / "command")
        self.configure()

    def configure(self, more="", cluster="alpha", **keys):
        keys = {"sendmail": self.sendmail.path, "state": self.folder / "state", "alerts": "on",
                "domain": "example.org", "command": self.command.path, "pipeline": "off", **keys}
        self.config.write_text(
            f"[grid]\ncluster = {cluster}\n[tls]\ndir = {self.folder}/tls\n"
            f"[store]\ndb = {self.db}\narchive = {self.folder}/archive.log\n"
            f"[serve]\nurl = https://centre.example.org/\nkeys = {self.folder}/keys\n[notify]\n"
            + "".join(f"{key} = {value}\n" for key, value in keys.items() if value is not None)
            + more)

    def arguments(self, now):
        return ["notify", "-c", self.config, "--now", iso(now)]

    def run(self, now, *flags, status=0):
        return run("gridlog", *self.arguments(now), *flags, status=status)

    def mails(self):
        mails = []
        for path in self.sendmail.take():
            mails.append(parse_mail(path.read_bytes()))
            mails[-1].arguments = path.with_suffix(".arguments").read_text().splitlines()
        return mails

    def events(self):
        return [json.loads(path.read_text()) for path in self.command.take()]

    def notify(self, now, status=0):
        self.run(now, status=status)
        return self.mails()


class MailServer:
    """An SMTP server on loopback, and the real msmtp as the sendmail that delivers to it."""

    def __init__(self, folder):
        if not shutil.which("msmtp"):
            pytest.skip("msmtp is not installed")
        pytest.importorskip("aiosmtpd")
        self.box, self.port = folder / "mailbox", free_port()
        self.sendmail = (f"{shutil.which('msmtp')} --host=127.0.0.1 --port={self.port} "
                         "--from=slurm@example.org")
        self.command = [sys.executable, "-m", "aiosmtpd", "-n", "-l", f"127.0.0.1:{self.port}",
                        "-c", "aiosmtpd.handlers.Mailbox", self.box]

    def answers(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    @contextlib.contextmanager
    def running(self):
        with subprocess.Popen(self.command) as process:
            try:
                wait_for(self.answers, "the SMTP server", 60)
                yield self
            finally:
                process.kill()

    def mails(self):
        paths = sorted(self.box.glob("new/*"), key=lambda path: path.stat().st_mtime_ns)
        return [parse_mail(path.read_bytes()) for path in paths]
