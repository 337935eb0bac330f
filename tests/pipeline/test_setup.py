"""gridlog-setup and the drop-ins, inside a site's own rsyslog config and beside a real journald."""

import json
import re
import shutil

import pytest

from support import TOP, run, wait_for
from support.pipeline import NOBODY, line

RAW, ARCHIVE = "/var/log/gridlog/node.log", "/var/log/gridlog/archive.log"

# As in the RHEL family, local messages come from the journal. What is forwarded lands in a file.
MODULES = """global(workDirectory="/var/lib/rsyslog")
module(load="imuxsock" SysSock.Use="off")
module(load="imjournal" StateFile="imjournal.state")
module(load="imudp")
input(type="imudp" address="127.0.0.1" port="5514" ruleset="loghost")
ruleset(name="loghost") { action(type="omfile" file="/var/log/forwarded") }
"""
INCLUDE = 'include(file="/etc/rsyslog.d/*.conf" mode="optional")\n'
LOCAL = "*.info;mail.none;authpriv.none;cron.none /var/log/messages\n"
FORWARD = "*.* @127.0.0.1:5514\n"
RHEL_LOGS = ["/var/log/messages", "/var/log/forwarded"]


def sample(machine):
    """The lines of one epoch, once they are in the store."""
    machine.run("gridlogd", "--epoch", "1s", "--count", "1")
    wait_for(lambda: machine.grep("kind=tasks", ARCHIVE))
    wait_for(lambda: json.loads(machine.run("gridlog", "stats", "--json"))["total_hosts"])
    return machine.grep("v=2 kind=.* end$", RAW)


def journal_of(machine):
    return machine.run("journalctl", "--quiet", "-t", "gridlog", "-o", "cat").splitlines()


def check_the_sites_logs(machine, logs):
    machine.run("logger", "after the echo")
    for log in logs:
        wait_for(lambda: machine.grep("after the echo", log), log)
    assert machine.grep(r".*\(kind=\|rsyslogd.*\(error\|suspended\)\).*", *logs) == []


def files_of(machine):
    return machine.run("find", "/etc/rsyslog.d", "/etc/logrotate.d", "-type", "f").split()


def test_under_debians_config_lines_reach_the_raw_file_the_journal_and_the_store_alone(machine):
    machine.run("gridlog-setup", "centre", "node")
    machine.start_rsyslog()
    raw = sample(machine)
    assert raw[0].startswith("v=2 kind=node ")
    wait_for(lambda: journal_of(machine) == raw)

    for form in "short", "verbose", "export", "json", "json-pretty", "json-sse", "json-seq":
        journal = machine.run("journalctl", "-t", "gridlog", "--show-cursor", "-o", form)
        counts = json.loads(machine.run("gridlog", "load", "--json", "-", input=journal))
        assert (counts["loaded"], counts["repeated"], counts["rejected"]) == (0, len(raw), 0), form

    as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "logger",
               "--socket-errors=on", "--tag", "gridlog", "--size", "4096", "--socket"]
    assert "Permission denied" in machine.run(*as_user, "/run/gridlog/syslog/socket", line(1),
                                              status=1)
    machine.run(*as_user, "/dev/log", line(1))
    check_the_sites_logs(machine, ["/var/log/syslog"])
    assert machine.grep("v=2 kind=.* end$", RAW) == raw


def test_the_longest_line_loads_from_the_journal_or_what_left_it_out_is_named(machine):
    def load(*options):
        journal = machine.run("journalctl", "-t", "gridlog", *options)
        return machine.run("gridlog", "load", "--db", "/run/db", "-", input=journal)

    longest = line(2).replace("v=1", "v=99").replace(" end", " novel=").ljust(7675, "1") + " end"
    for text in line(1), longest, "not ours":
        machine.run("logger", "--journald",
                    input=f"SYSLOG_IDENTIFIER=gridlog\nMESSAGE={text}\nBYTES=\1\2\n"
                          f"NOTE={'x' * 600}\n")
    wait_for(lambda: "not ours" in journal_of(machine))
    assert "2 loaded, 0 already there, 1 set aside" in load("--all", "-o", "json")
    for form in "verbose", "export", "json-pretty":
        assert "0 loaded, 2 already there, 1 set aside" in load("--all", "-o", form)
    for form in "json", "json-pretty":
        said = load("-o", form)
        assert "1 already there, 2 set aside" in said and "run it with --all" in said


@pytest.mark.parametrize("config, drop_in, is_in_journal", [
    pytest.param(MODULES + INCLUDE + LOCAL + FORWARD, "", True, id="at the end"),
    pytest.param(MODULES + INCLUDE + LOCAL, FORWARD, True, id="in a drop-in"),
    pytest.param(MODULES + FORWARD + INCLUDE + LOCAL, "", False, id="before the include")])
def test_a_site_that_reads_the_journal_and_forwards_all_gets_no_line(machine, config, drop_in,
                                                                     is_in_journal):
    machine.write("/etc/rsyslog.conf", config)
    machine.write("/etc/rsyslog.d/10-forward.conf", drop_in)
    said = machine.run("gridlog-setup", "node", "centre")
    machine.start_rsyslog()
    raw = sample(machine)
    wait_for(lambda: journal_of(machine) == (raw if is_in_journal else []))
    assert ("no lines will go to the journal" in said) != is_in_journal
    check_the_sites_logs(machine, RHEL_LOGS)


def test_a_site_with_its_own_user_and_the_same_modules_works_too(machine):
    machine.write("/etc/rsyslog.d/site.conf", 'module(load="omprog")\n$ModLoad immark\n'
                  'module(load="imrelp")\nmodule(load="omjournal")\n$PrivDropToUser nobody\n')
    machine.run("gridlog-setup", "node", "centre")
    machine.run("sh", "-c", "cd /usr/local/etc/gridlog/tls; chmod 755 .; chown nobody [nc]*e.key")
    machine.start_rsyslog()
    assert sample(machine)


@pytest.mark.parametrize("path, text, roles, message", [
    ("/etc/rsyslog.conf", INCLUDE + MODULES + LOCAL, "node", "before it loads imuxsock; move"),
    ("/etc/rsyslog.conf", MODULES + INCLUDE + 'module(load="imrelp")\n' + LOCAL, "centre",
     "before it loads imrelp; move"),
    ("/etc/rsyslog.conf", MODULES + LOCAL, "node", "does not include /etc/rsyslog.d"),
    ("/etc/rsyslog.conf", MODULES + "action(\n", "node", "refuses its config as it is"),
    ("/usr/local/etc/gridlog/gridlog.conf", "", "node", "the shipper cannot start"),
    ("/dev/null", "", "relay centre", "cannot be both")],
    ids=["early include", "late module", "no include", "broken config", "no centre",
         "two listeners"])
def test_what_cannot_work_is_refused_and_leaves_rsyslog_as_it_was(machine, path, text, roles,
                                                                  message):
    machine.write(path, text)
    assert message in machine.run("gridlog-setup", *roles.split(), status=1)
    assert files_of(machine) == []


def test_a_site_that_does_not_load_imuxsock_works_too(machine):
    machine.write("/etc/rsyslog.conf", re.sub(".*imuxsock.*", "", MODULES) + INCLUDE + LOCAL)
    machine.run("gridlog-setup", "node", "centre")
    machine.start_rsyslog()
    assert sample(machine)


@pytest.mark.skipif(not shutil.which("/usr/sbin/logrotate"), reason="logrotate is not installed")
def test_under_the_umask_of_rhels_unit_the_server_can_read_the_archive_and_the_store(machine):
    def access(path):
        return machine.run("stat", "--format=%G %a", path)

    machine.write("/etc/rsyslog.conf", MODULES + INCLUDE + LOCAL)
    machine.run("gridlog-setup", "centre", "node")
    machine.run("sh", "-c", "rm /var/lib/gridlog/*")
    machine.start_rsyslog(umask=0o066)
    machine.run("gridlogd", "--epoch", "1s", "--count", "1")
    wait_for(lambda: "missing" not in machine.run("gridlog", "stats", status=None))
    assert [access(ARCHIVE), access("/var/lib/gridlog/gridlog.db")] == ["gridlog 640\n"] * 2

    machine.run("sed", "-i", "s/systemctl .*/true/", "/etc/logrotate.d/gridlog-centre")
    machine.run("logrotate", "--force", "--state=/run/rotated", "/etc/logrotate.d/gridlog-centre")
    assert access(ARCHIVE) == "gridlog 640\n"

    machine.run("chmod", "600", ARCHIVE)
    machine.run("gridlog-setup", "centre")
    assert access(ARCHIVE) == "gridlog 640\n"


def test_the_commands_for_housekeeping_cores_confine_the_collector_and_rsyslog(machine):
    section = (TOP / "docs/deploy.md").read_text().split("\n## Housekeeping cores\n")[1]
    commands = re.findall(r"^    (?!systemctl)(.*)", section.split("\n## ")[0], re.M)
    machine.run("bash", "-ec", "\n".join(commands))
    for unit in "gridlogd.service", "rsyslog.service":
        dumped = machine.run("env", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "verify",
                             "--man=no", unit)
        assert "CPUAffinity: 0-1\n" in dumped


def test_a_sites_changes_are_kept_and_each_role_can_be_removed(machine):
    edited = "/etc/rsyslog.d/zz-gridlog-node.conf"
    machine.run("gridlog-setup", "node", "relay")
    machine.run("sed", "-i", "s/uid 0/uid 7/", edited)
    assert "Added" not in machine.run("gridlog-setup", "node")
    assert machine.grep("uid 7", edited)
    for role in "node", "relay":
        machine.run("gridlog-setup", "--remove", role)
        machine.run("rsyslogd", "-N1")
    assert all(name.endswith(".disabled") for name in files_of(machine))
    assert machine.grep("uid 7", f"{edited}.disabled")


def test_the_units_pass_systemds_check(machine):
    units = machine.run("sh", "-c", "ls /usr/local/lib/systemd/system/*").split()
    assert "/usr/local/lib/systemd/system/gridlogd.service" in units
    assert machine.run("systemd-analyze", "verify", "--man=no", *units) == ""


@pytest.mark.parametrize("words, completed", [
    ("gridlog s", "series serve simulate stats"), ("gridlog series --b", "--bucket"),
    ("gridlog-task p", "profile publish"), ("gridlog-task run --ba", "--batch"),
    ("gridlog-task run -- ls --ba", ""), ("gridlog-setup node c", "centre"),
    ("gridlogd --pr", "--probe")])
def test_bash_completes_commands_and_flags(installed, words, completed):
    script = """cd "$0/usr/local"; PATH=bin:sbin:$PATH; . "share/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _gridlog "$1" "${!#}"; echo "${COMPREPLY[@]}" """
    assert run("/bin/bash", "-c", script, installed, *words.split()).stdout.strip() == completed


@pytest.mark.parametrize("arguments", [[], ["center"], ["--force", "node"]])
def test_wrong_usage_is_named(arguments):
    assert "see gridlog-setup --help" in run("gridlog-setup", *arguments, status=2).stderr
