"""The calls of chosen functions, with their values."""
import os
from ctypes import POINTER, byref
from dataclasses import dataclass
from typing import Iterator

from . import structs
from .handles import Handles, Thread, thread_from
from .library import c, call, text
from .stacks import Frame, frames_from
from .structs import POSITION_END


@dataclass(frozen=True)
class Call:
    """As ff_call. Values are text as GDB prints them, or None if they are not known."""
    thread: Thread
    position: int
    returned: int | None  # the position that follows its return
    function: str
    arguments: dict[str, str | None]  # in the order of the source
    result: str | None
    frames: tuple[Frame, ...]  # innermost first


def read_calls(handles: Handles, names: str, where: str | None) -> Iterator[Call]:
    stacks: dict[int, tuple[Frame, ...]] = {}
    found = POINTER(structs.Call)()
    condition = None if where is None else os.fsencode(where)
    with handles.opened("calls", os.fsencode(names), condition) as calls:
        while handles.trace and call(c.ff_calls_next, calls, byref(found)):
            raw = found.contents
            if raw.stack_id not in stacks:
                stacks[raw.stack_id] = tuple(frames_from(raw))
            arguments = {os.fsdecode(each.name): text(each.value)
                         for each in raw.arguments[:raw.argument_count]}
            yield Call(thread_from(raw.thread.contents), raw.position,
                       None if raw.returned == POSITION_END else raw.returned,
                       os.fsdecode(raw.function), arguments, text(raw.result), stacks[raw.stack_id])
