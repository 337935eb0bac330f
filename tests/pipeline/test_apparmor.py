"""gridlog-setup and the pipeline under an enforced AppArmor profile, in an emulated machine."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import TOP
from support.pipeline import certificates

pytestmark = pytest.mark.slow

VM = TOP / "tests/support/slurm-vm"
TOOLS = ("apparmor_parser bash cat chgrp chmod chown dash getent getopt grep gzip install mktemp "
         "mv rm rsyslogd sed setpriv tail").split()

# As on Ubuntu 24.04: rsyslog has a user of its own, and a profile that takes other packages' rules.
FILES = {
    "etc/apparmor.d/usr.sbin.rsyslogd": """
include <tunables/global>
profile rsyslogd /usr/sbin/rsyslogd {
  include <abstractions/base>
  include <abstractions/nameservice>
  capability dac_override dac_read_search setgid setuid sys_nice syslog,
  unix (receive) type=dgram,
  unix (receive) type=stream,
  /usr/sbin/rsyslogd mr,
  /usr/lib/@{multiarch}/rsyslog/*.so mr,
  /etc/rsyslog.{conf,d/,d/**} r,
  /dev/log rwl,
  /var/log/** rw,
  include if exists <rsyslog.d>
}
""",
    "usr/lib/rsyslog/reload-apparmor-profile":
        "#!/bin/sh\napparmor_parser --replace --skip-cache /etc/apparmor.d/usr.sbin.rsyslogd\n",
    "etc/rsyslog.conf": """
module(load="imuxsock")
$PrivDropToUser syslog
$PrivDropToGroup syslog
$IncludeConfig /etc/rsyslog.d/*.conf
*.* /var/log/syslog
""",
    "usr/local/etc/gridlog/gridlog.conf": "[ship]\ncentre = 127.0.0.1:20514\n",
}

SCRIPT = r"""
exec 2>&1
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/bin
killall slurmd slurmctld
soon() { for _ in $(seq 100); do eval "$1" && return; sleep 1; done; }
policy() { echo "$1 policy $(cat /sys/kernel/security/apparmor/policy/profiles/rsyslogd*/sha*)"; }

mount -t securityfs none /sys/kernel/security
echo 0 >/proc/sys/kernel/printk_ratelimit
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/1 /dev/stdout
echo syslog:x:102:102::/:/bin/false >>/etc/passwd
printf 'syslog:x:102:\ngridlog:x:103:\n' >>/etc/group
mkdir -p /etc/rsyslog.d /etc/apparmor.d/rsyslog.d /var/lib /var/tmp
install -m 640 -o syslog -D /dev/null /var/log/syslog
chmod 755 / /usr/local/etc/gridlog/tls
chown syslog /usr/local/etc/gridlog/tls/node.key /usr/local/etc/gridlog/tls/centre.key
/usr/lib/rsyslog/reload-apparmor-profile
policy first

sed -i.whole /IncludeConfig/d /etc/rsyslog.conf
gridlog-setup node
policy refused
mv /etc/rsyslog.conf.whole /etc/rsyslog.conf

gridlog-setup centre node || exit
policy added
sed -i s/16777216/2000/ /etc/rsyslog.d/zz-gridlog-node.conf
rsyslogd -n -iNONE >/var/log/output 2>&1 &
soon '[ -S /run/gridlog/syslog/socket ]'
echo "confined as $(cat /proc/$!/attr/current)"
gridlogd --epoch 2s --count 3
soon 'gridlog stats --json | grep "total_hosts\": *1"'
soon 'ls /var/log/gridlog/node.log.full.*.gz'
kill $!
wait $!
tail /var/log/output /var/log/syslog /var/log/gridlog/ship.log /var/log/gridlog/load.log

gridlog-setup --remove centre node
policy removed
dmesg | grep DENIED
"""


def test_a_confined_rsyslog_takes_the_roles_and_is_denied_nothing(installed, tmp_path):
    check = subprocess.run([VM, "check"], capture_output=True, text=True)
    if check.returncode != 0 or not shutil.which("apparmor_parser"):
        pytest.skip(check.stderr.strip() or "apparmor is not installed")
    root = tmp_path / "root"
    shutil.copytree(installed, root, symlinks=True)
    shutil.copytree(certificates(), root / "usr/local/etc/gridlog/tls")
    for folder in "abi", "abstractions", "tunables":
        shutil.copytree(f"/etc/apparmor.d/{folder}", root / "etc/apparmor.d" / folder)
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        (root / path).chmod(0o755)
    (root / "bin").mkdir()
    for name, target in {"sh": "dash", "bash": "bash"}.items():
        (root / "bin" / name).symlink_to(f"/usr/bin/{target}")
    (tmp_path / "script").write_text(SCRIPT)

    programs = [*(Path(shutil.which(name)).resolve() for name in TOOLS),
                *Path("/usr/lib").glob("*/rsyslog/*.so"), installed / "usr/local/bin/gridlog"]
    said = subprocess.run([VM, "run", tmp_path, tmp_path / "script", *programs],
                          stdout=subprocess.PIPE, text=True, check=True).stdout
    assert "confined as rsyslogd (enforce)" in said and "DENIED" not in said, said
    assert "total_hosts" in said and "node.log.full.000001.gz" in said, said
    policy = dict(row.split(" policy ") for row in said.splitlines() if " policy " in row)
    assert policy["first"] == policy["refused"] == policy["removed"] != policy["added"]
