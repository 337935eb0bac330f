"""The product's table of config keys."""

from support import run


def defaults():
    """Maps each (section, key) to its default, which is empty if it has none."""
    rows = (line.split("\t") for line in run("print-config-keys").stdout.splitlines())
    return {(section, key): default for section, key, default in rows}
