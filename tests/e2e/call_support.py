"""What the tests of `calls`, `profile` and `report` share."""
import collections
import re

from support import dump, footfall_json, guest, record, run

HOSTILE = {
    "middle": '</script><img/src=x/onerror=window.hacked=1>"&amp;\\',
    "fill": "größe_世界<int>\x1b[2J\x07",
    "peek": "bad\udcff\nbyte",
}
# As a terminal, a picture or a page shows them.
SHOWN = {
    "middle": HOSTILE["middle"],
    "fill": "größe_世界<int>\\x1b[2J\\x07",
    "peek": "bad\\xff\\x0abyte",
}


def edges_of(trace, *arguments):
    """The number of calls for each (caller, callee)."""
    counts = collections.Counter()
    for edge in footfall_json("calls", trace, *arguments)["edges"]:
        counts[edge["caller"], edge["callee"]] += edge["count"]
    return counts


def profile_of(trace, *arguments):
    """The rows of a profile by function name, and its total."""
    profile = footfall_json("profile", trace, *arguments)
    return {row["name"]: row for row in profile["functions"]}, profile["total"]


def position_of(trace, function):
    events = dump(trace, "--function", function, "--count", 1)
    return next(event["position"] for event in events if event["event"] == "instr")


def addr2line(program, addresses):
    """For each address, the (function, file, line) of its inlined frames and their host."""
    lines = run("addr2line", "-aifCe", program, *map(hex, addresses)).stdout
    chains = [chunk.splitlines()[1:] for chunk in re.split(r"^(?=0x)", lines, flags=re.M)[1:]]
    return [[(name, *re.match(r"(?:.*/)?(.*):(\d+|\?)", place).groups())
             for name, place in zip(chain[::2], chain[1::2])] for chain in chains]


def record_hostile(trace, folder):
    """Records small.c with its functions, and the program itself, renamed."""
    program = folder / '<b>"x"\x1b&.bin'
    renames = [f"--redefine-sym={old}={new}" for old, new in HOSTILE.items()]
    run("objcopy", *renames, guest("calls/small.c"), program)
    record(trace, program, "</script><!--")
