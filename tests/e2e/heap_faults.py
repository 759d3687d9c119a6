"""The programs of guests/faults, whose trailing comments mark the lines that a report must name."""
import re
from pathlib import Path

from support import GUESTS, footfall_json, guest, record

FOLDER = GUESTS / "faults"
STACKS = {"error": "stack", "allocated": "allocated", "freed": "freed"}


def source_of(name):
    return next(FOLDER.glob(name + ".c*"))


def recorded(trace, source, *flags, arguments=(), level="replay", **options):
    record(trace, guest(source, "-w", *flags, **options), *arguments, level=level, status=None)
    return trace


def marked_line(source, stack):
    """The text of the innermost line of a stack that is in the program's own file."""
    lines = [each["line"] for each in stack if Path(each["file"] or "").name == source.name
             and not each["function"].startswith("pool_")]
    return source.read_text().splitlines()[lines[0] - 1]


def assert_one_fault(trace, source, kind, *options):
    errors = footfall_json("check", trace, *options, status=int(kind != "none"))["errors"]
    assert [error["kind"] for error in errors] == ([] if kind == "none" else [kind]), errors
    for error in errors:
        for mark, key in STACKS.items():
            if error[key] and (kind, mark) != ("leak", "error"):
                assert re.search(f"// {mark}$", marked_line(source, error[key])), (mark, error)
        assert bool(error["freed"]) == (kind in ("use-after-free", "double-free"))
        assert error["allocated"] or kind == "invalid-free"
    return errors[0] if errors else None
