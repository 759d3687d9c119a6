"""What level replay adds to the sections on recording: a silent replay, and a file of two parts."""
import struct
from pathlib import Path
from typing import NamedTuple

from measure import Command
from session import Session

RECORDING, REPLAYING = "replay", "silent replay"  # the names of the jobs
# As in docs/format.md.
FILE_HEADER_SIZE = 12
RECORD_HEADER = struct.Struct("<4xIII8x")  # type, size of the head, size of the body
RECORD_KEPT = 12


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


def parts_of(trace: Path) -> Parts:
    data, at, kept = trace.read_bytes(), FILE_HEADER_SIZE, 0
    while at + RECORD_HEADER.size <= len(data):
        kind, head_size, body_size = RECORD_HEADER.unpack_from(data, at)
        size = RECORD_HEADER.size + head_size + body_size
        if kind == RECORD_KEPT:
            kept += size
        at += size
    return Parts(len(data) - kept, kept)
