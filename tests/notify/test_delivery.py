"""A sendmail or a command that fails, a crash, and two runs at once."""

import collections
import subprocess

import pytest

from support import BUILD, wait_for
from support.mail import MailServer
from support.running import IDLE, NOW, running

USERS = ["ann", "bob", "cyd", "dee", "eve"]
ADDRESSES = [f"{user}@example.org" for user in USERS]


@pytest.fixture(autouse=True)
def idle_jobs(store):
    store.load(*(line for job, user in enumerate(USERS, 1) for line in running(
        job, (f"n{job}",), 35, attempt={"user": user, "name": "café\n."}, **IDLE)))


def recipients(site):
    return [mail["To"] for mail in site.mails()]


def test_a_real_sendmail_delivers_to_a_real_server_and_is_tried_again_while_that_is_away(site):
    server = MailServer(site.folder)
    site.configure(sendmail=server.sendmail, **{"from": "hpc@example.org"})
    assert "Connection refused" in site.run(NOW, status=1).stderr
    with server.running():
        site.run(NOW)
        site.run(NOW)
    assert sorted(mail["X-RcptTo"] for mail in server.mails()) == ADDRESSES
    assert all("(café\\x0a.)" in mail["Subject"] and "(café\\x0a.)" in mail.html
               and mail["X-MailFrom"] == "hpc@example.org" for mail in server.mails())


def test_one_address_that_fails_holds_up_no_other(site):
    site.sendmail.does('case $3 in bob*) echo "no such user" >&2; exit 67; esac')
    said = site.run(NOW, status=1).stderr
    assert "to bob@example.org" in said and "no such user" in said and "2 messages were not" in said
    assert len(site.mails()) == len(site.events()) == 4
    site.sendmail.does("")
    assert [mail["To"] for mail in site.notify(NOW)] == ["bob@example.org"]
    assert [event["user"] for event in site.events()] == ["bob"]


def test_a_command_that_fails_gets_its_event_again_and_no_mail_is_repeated(site):
    site.command.does('keep; echo "no route" >&2; exit 1')
    assert "no route" in site.run(NOW - 60, status=1).stderr
    refused = site.events()
    site.command.does('keep; echo done with $n; exit')
    assert "command: done with 6" in site.run(NOW).stderr
    assert [event["event_id"] for event in site.events()] == [each["event_id"] for each in refused]
    assert len({event["event_id"] for event in refused}) == 5 and recipients(site) == ADDRESSES


def test_a_program_that_is_missing_is_named(site):
    site.configure(sendmail=site.folder / "none")
    assert f"{site.folder}/none: cannot run it: No such file" in site.run(NOW, status=1).stderr


@pytest.mark.slow
def test_a_sendmail_that_hangs_is_ended_and_soon_left_for_the_next_run(site):
    site.configure(timeout="1s")
    site.sendmail.does("sleep 1000")
    assert site.run(NOW, status=1).stderr.count("no answer within 1s") == 3
    site.configure()
    site.sendmail.does("")
    assert [mail["To"] for mail in site.notify(NOW)] == ADDRESSES


@pytest.mark.parametrize("program", ["sendmail", "command"])
@pytest.mark.parametrize("has_taken_it", [False, True])
def test_a_crash_loses_nothing_and_repeats_at_most_the_message_at_hand(site, program, has_taken_it):
    getattr(site, program).does(
        f'[ $n != 3 ] || {{ {"keep" if has_taken_it else ":"} "$@"; kill -KILL $PPID; exit 1; }}')
    site.run(NOW, status=-9)
    wait_for(lambda: "another run" not in site.run(NOW).stderr)
    counts = {"sendmail": collections.Counter(mail["To"][:3] for mail in site.mails()),
              "command": collections.Counter(event["user"] for event in site.events())}
    for name, count in counts.items():
        assert count == {**dict.fromkeys(USERS, 1), "cyd": 1 + (has_taken_it and name == program)}


def test_a_request_to_stop_finishes_the_message_at_hand(site):
    site.sendmail.does("[ $n != 2 ] || kill -TERM $PPID")
    site.run(NOW, status=1)
    assert recipients(site) == ADDRESSES[:2]
    site.run(NOW)
    assert recipients(site) == ADDRESSES[2:] and len(site.events()) == 5


def test_a_second_run_leaves_the_work_to_the_first(site):
    site.sendmail.does('touch "$0.began"; until [ -e "$0.go" ]; do sleep 0.05; done')
    with subprocess.Popen([BUILD / "gridlog", *site.arguments(NOW)]) as first:
        try:
            wait_for((site.folder / "sendmail.began").exists)
            assert "another run is at work" in site.run(NOW).stderr
        finally:
            (site.folder / "sendmail.go").touch()
    assert first.returncode == 0 and recipients(site) == ADDRESSES


def test_half_a_line_in_the_journal_is_a_crash_and_a_damaged_one_is_named(site):
    site.notify(NOW)
    journal = site.folder / "state/sent"
    whole = journal.read_text()
    journal.write_text(whole + "17900\0\0")
    assert site.notify(NOW) == []
    journal.write_text("what\n" + whole)
    assert "sent:1: the line is damaged" in site.run(NOW, status=1).stderr


def test_nothing_is_sent_if_it_cannot_be_remembered(site):
    (site.folder / "state/sent.new").mkdir(parents=True)
    assert "cannot write" in site.run(NOW, status=1).stderr and site.mails() == []


def test_one_run_under_a_clock_that_is_far_ahead_forgets_nothing(site):
    site.notify(NOW - 60)
    site.run(NOW + 10 * 365 * 86400)
    assert site.notify(NOW) == []
