"""What the tests of who, gdb and GDB's formats share."""
import re
import subprocess

from support import GUESTS, footfall, guest, record

CULPRITS = {"loop": "guilty loop", "read": "guilty read", "thread": "guilty loop"}


def line_of(source, words):
    """The number of the line of tests/guests/replay/SOURCE whose comment is `words`."""
    lines = (GUESTS / "replay" / source).read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"/* {words} */" in line)


def record_overflow(trace, culprit, level="full"):
    program = guest("replay/overflow.c")
    record(trace, program, culprit, level=level, input="x" * 24, status=-11)


def record_tour(trace, *flags, level="full"):
    program = guest("replay/tour.c", guest("replay/library.c"), *flags)
    record(trace, program, level=level)
    return program


def gdb_arguments(commands):
    return ["-batch", "-nx", *(word for command in commands for word in ("-ex", command))]


def debug(trace, *commands, flags=()):
    """All that GDB prints when it runs the commands on a replay."""
    arguments = ["gdb", trace, *flags, "--", *gdb_arguments(commands)]
    return footfall(*arguments, stderr=subprocess.STDOUT, status=None).stdout


def printed(output):
    """The values that `print` showed."""
    return re.findall(r"^\$\d+ = (.*)$", output, re.MULTILINE)


def frames(output):
    """The function and the source line of each frame of a backtrace."""
    found = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+) \(.*?(?::(\d+))?$", output, re.MULTILINE)
    return [(function, int(line or 0)) for function, line in found]
