"""What the loops of `gridlogd --verify` do by their disassembly, and the table that it prints."""

import re
import subprocess
from dataclasses import dataclass

LANE_BITS = {"d": 64, "s": 32, "h": 16}


@dataclass
class Loop:
    """One call of it. A scalar has 0 bits."""
    offset: int
    instructions: int
    flops: int = 0
    bits: int = 0
    lane_bits: int = 0


def parse_checks(printed):
    """{(role, loop): (expected, measured, result)}"""
    return {(role, loop): tuple(rest) for role, loop, *rest in re.findall(
        r"^([a-z]+) +(\S+(?: \w+)?) +(\d+|-) +(\d+|-)  (.*)$", printed, re.M)}


def arithmetic(instruction, sve_bits):
    """(operations on each lane, bits, bits of a lane), or None for any other instruction."""
    if found := re.match(r"v(fmadd231|add|mul)([sp])([dsh]) +%([xyz])mm", instruction):
        bits = {"x": 128, "y": 256, "z": 512}[found[4]] if found[2] == "p" else 0
        lane = found[3]
    elif found := re.match(r"(fmadd|fmla|fadd|fmul)\s+(?:([vz])\d+\.\d*)?([dsh])", instruction):
        bits, lane = {"v": 128, "z": sve_bits, None: 0}[found[2]], found[3]
    else:
        return None
    return 2 if found[1].startswith(("fmadd", "fmla")) else 1, bits, LANE_BITS[lane]


def functions(program, objdump="objdump"):
    """{name: (offset in the file, [(address, instruction)])}"""
    symbols = subprocess.run([objdump, "-t", program], capture_output=True, text=True, check=True)
    found = {}
    for name in re.findall(r"\sloop_((?:integer|read|update|\w+_(?:double|single|half))\S*)$",
                           symbols.stdout, re.M):
        text = subprocess.run([objdump, "-F", "--no-show-raw-insn", f"--disassemble=loop_{name}",
                               program], capture_output=True, text=True, check=True).stdout
        found[name.replace("_", " ")] = (
            int(re.search(rf"<loop_{name}> \(File Offset: (\w+)\):", text)[1], 16),
            re.findall(r"^ +(\w+):\t(.*)", text, re.M))
    return found


def disassemble(program, objdump="objdump", sve_bits=None):
    """The loops of instructions and flops, by their names in the table."""
    loops = {}
    for name, (offset, code) in functions(program, objdump).items():
        if name in ("read", "update"):
            continue
        addresses, instructions = zip(*code)
        [(last, target)] = [(index, found[1]) for index, each in enumerate(instructions)
                            if (found := re.match(r"(?:jne|b\.ne)\s+(\w+)", each))]
        first = addresses.index(target)
        turns = int(re.search(r"[$#](0x\w+)", instructions[first - 1])[1], 16)
        loop = loops[name] = Loop(offset, turns * (last + 1 - first))
        for each in instructions[first:last]:
            if found := arithmetic(each, sve_bits):
                operations, loop.bits, loop.lane_bits = found
                loop.flops += turns * operations * (loop.bits // loop.lane_bits or 1)
    return loops
