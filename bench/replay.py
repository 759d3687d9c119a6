"""What level replay adds to the sections on recording: a silent replay, and a file of two parts."""
from pathlib import Path
from typing import NamedTuple

from measure import Command
from session import Session, json_from

RECORDING, REPLAYING = "replay", "silent replay"  # the names of the jobs


class Parts(NamedTuple):
    """Bytes of a recording."""

    log: int  # all that is not kept copies, so every file that the run read as data
    kept: int  # the copies of programs and libraries


def jobs(session: Session, command: Command, trace: Path) -> dict[str, list[Command]]:
    """The second reads what the first wrote, so the trace must lie outside the output folder."""
    return {
        RECORDING: [session.footfall("record", "--level", "replay", "-o", trace, "--", *command)],
        REPLAYING: [session.footfall("verify", trace)],
    }


def parts_of(session: Session, trace: Path) -> Parts:
    summary = json_from(session.footfall("info", trace, "--json"))
    return Parts(summary["file_size"] - summary["kept_size"], summary["kept_size"])
