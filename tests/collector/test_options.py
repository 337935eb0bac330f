"""The command line and the config file."""

import re

import pytest

from support import TOP, config_keys, parse_line, run


@pytest.mark.parametrize("arguments, said", [
    (["--epoch", "500ms"], "--epoch: '500ms' is outside the limits of 1s to 1h"),
    (["--epoch", "61m"], "--epoch: '61m' is outside the limits of 1s to 1h"),
    (["--epoch"], "--epoch needs a value"),
    (["--count", "0"], "--count: '0' is not a whole number above 0"),
    (["--output", "file:"], "--output: 'file:' is not syslog, syslog:SOCKET, stdout or file:PATH"),
    (["--loud"], "there is no option --loud"),
    (["-x"], "there is no option -x"),
    (["now"], "'now' is not an option")])
def test_wrong_usage_exits_with_2_and_says_what_is_wrong(arguments, said):
    assert run("gridlogd", "--probe", *arguments, status=2).stderr == (
        f"gridlogd: {said}; see gridlogd --help\n")


@pytest.mark.parametrize("flag", ["--root", "--config"])
def test_a_path_that_is_not_there_is_named(tmp_path, flag):
    done = run("gridlogd", "--probe", flag, tmp_path / "none", status=1)
    assert f"{tmp_path}/none: No such file or directory" in done.stderr


@pytest.mark.parametrize("text, said", [
    ("[collector]\n\n# note\nepoch = 0\n", "4: epoch: '0' is outside the limits"),
    ("[collector]\nepoch = 1,5\n", "2: epoch: '1,5' is not a duration"),
    ("[collector]\nepohc = 5\n", "2: epohc: there is no such key in [collector]"),
    ("[colector]\nepoch = 5\n", "2: epoch: this key belongs under [collector]"),
    ("epoch = 5\n", "1: epoch: this key belongs under [collector]"),
    ("[collector]\nepoch = 5\nEpoch = 6\n", "3: Epoch: it is already set on line 2"),
    ("[collector]\nepoch 5\n", "2: expected [section], key = value"),
    ("[collector\nepoch = 5\n", "1: expected [section], key = value"),
    ("[grid]\ncluster = a b\n", "2: cluster: 'a b' is not a name"),
    ("[grid]\ncluster = \x1b[2J\n", "2: cluster: '\\x1b[2J' is not a name"),
    ("[collector]\noutput = tcp:centre\n", "2: output: 'tcp:centre' is not syslog"),
    ("[collector]\ndisable = load, lustr\n", "2: disable: there is no source 'lustr'; choose from"),
    ("[collector]\nisolate = cpu\n", "2: isolate: cpu can only be read by the main process"),
    ("[grid]\r\n\r\ncluster = a b\r\n", "3: cluster: 'a b' is not a name"),
    ("\0".join("# in UTF-16\n"), "1: the line holds a zero byte; save the file as UTF-8"),
    ("[collector] epoch = 5\n", "1: expected [section], key = value"),
    ("root:x:0:0\n", "1: root: there is no such key"),
    (f"[collector]\ncontrol = {'x' * 4096}\n", "2: control: the value is longer than the limit"),
    (f"[store]\ndb = {'x' * 2**20}\n", "2: the line is longer than the limit of 1 MiB")],
    ids=lambda text: ascii(text[:30]))
def test_a_wrong_config_is_refused_by_file_line_and_key(tmp_path, text, said):
    (tmp_path / "conf").write_text(text)
    done = run("gridlogd", "--probe", "-c", tmp_path / "conf", status=1)
    assert done.stderr.startswith(f"gridlogd: {tmp_path}/conf:{said}")
    assert done.stdout == ""


def test_the_refusal_of_a_long_value_still_says_what_is_wrong(tmp_path):
    (tmp_path / "conf").write_text(f"[grid]\ncluster = {'x' * 5000}\n")
    assert re.fullmatch(r"gridlogd: \S+conf:2: cluster: 'x+\.\.\.x+' is not a name of .* or '-'\n",
                        run("gridlogd", "--probe", "-c", tmp_path / "conf", status=1).stderr)


CLEAN = "[grid]\ncluster = alpha\n[collector]\nhost = n1\nepoch = 1h\ndisable = load, disk\n"
SPELLINGS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "only carriage returns": "# note\r" + CLEAN.replace("\n", "\r"),
    "indented": CLEAN.replace("\n", "\n\n \t"),
    "no last newline": CLEAN.rstrip(),
    "commented": CLEAN.replace("\n", "  # one\n; two\n"),
    "long comment": CLEAN.replace("\n", f"\n# {'word ' * 200}\n"),
    "colons": CLEAN.replace(" = ", ":"),
    "quoted": re.sub("= (.*)", r'= "\1"', CLEAN),
    "quoted and commented": re.sub("= (.*)", r"= '\1' ; it's so", CLEAN),
    "remarks on headings": CLEAN.replace("]", "] (ours) # a = b"),
    "long list": CLEAN.replace("load, ", "load, " * 5000),
    "capitals": "[Grid]\nCLUSTER = alpha\n[COLLECTOR]\nHost=n1\nEpoch=60 min\nDisable=Load DISK\n",
    "blanks in brackets": CLEAN.replace("[", "[ ").replace("]", " ]"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_config_means_the_same_however_it_was_saved(start, short_dir, spelling):
    text = SPELLINGS[spelling] + f"\n[collector]\ncontrol = {short_dir}/control"
    (short_dir / "typed").write_bytes(text.encode())
    collector = start("-c", short_dir / "typed", "--output", f"file:{short_dir}/lines")
    assert collector.stop() == 0
    node = parse_line(collector.lines("node")[0])
    assert [node[key] for key in ("cluster", "host", "epoch", "load1", "disk_reads", "forks")] == [
        "alpha", "n1", "3600000", None, None, "0"]


def test_the_sample_config_shows_every_key_with_its_default():
    parts = re.split(r"^\[(\w+)\]$", (TOP / "conf/gridlog.conf").read_text(), flags=re.M)
    shown = {(section, key): value for section, text in zip(parts[1::2], parts[2::2])
             for key, value in re.findall(r"^#(\w+) = ?(.*)$", text, re.M)}
    assert set(shown) == set(config_keys.defaults())
    for key, default in config_keys.defaults().items():
        assert default in ("", shown[key])


def test_the_sample_config_is_valid_also_with_every_key_switched_on(tmp_path):
    sample = TOP / "conf/gridlog.conf"
    (tmp_path / "conf").write_text(re.sub(r"^#(?=\w+ =)", "", sample.read_text(), flags=re.M))
    for path in (sample, tmp_path / "conf"):
        done = run("gridlogd", "--probe", "-c", path)
        assert "source.cpu=found" in done.stdout and str(path) not in done.stderr


def test_the_manual_has_every_key_under_its_section():
    parts = re.split(r"^\.Ss \[(\w+)\]$", (TOP / "man/gridlog.conf.5").read_text(), flags=re.M)
    described = {(section, key) for section, text in zip(parts[1::2], parts[2::2])
                 for key in re.findall(r"^\.It Ic (\w+)", text, re.M)}
    assert described == set(config_keys.defaults())


def test_the_manual_has_every_source():
    manual = (TOP / "man/gridlogd.8").read_text()
    sources = re.findall(r"^source\.(\w+)=", run("gridlogd", "--probe").stdout, re.M)
    assert "cpu" in sources
    assert [source for source in sources if f".It Cm {source}\n" not in manual] == []
