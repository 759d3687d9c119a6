"""Where a value came from, and why a program crashed."""
import os
from ctypes import POINTER, byref, c_char_p, c_void_p
from dataclasses import dataclass
from typing import NamedTuple

from . import structs
from .findings import Finding, finding_from
from .handles import Handles, Thread, thread_from
from .library import c, call, text
from .stacks import Frame, Stack, stack_from

c.ff_source_kind_name.restype = c.ff_crash_kind_name.restype = c_char_p


class Input(NamedTuple):
    """A value, as Trace.origin(*input) takes it."""
    expression: str | None
    position: int
    thread: Thread


@dataclass(frozen=True)
class Step:
    """As ff_origin_step."""
    frame: Frame  # of the program's own source line
    stack: Stack
    times: int
    place: str
    value: int | None
    instructions: list[tuple[int, str]]  # position and text
    others: list[Input]


@dataclass(frozen=True)
class Source:
    """As ff_source. What does not apply is None."""
    kind: str  # as in JSON: "uninitialized"
    description: str
    stack: Stack | None
    syscall: str | None
    file: str | None
    offset: int | None
    sender: "Origin | None"
    rest: Input | None


@dataclass(frozen=True)
class Origin:
    start: Input
    value: str | None  # as GDB prints it
    steps: list[Step]  # newest first
    source: Source


@dataclass(frozen=True)
class Crash:
    """As ff_crash. What does not apply is None."""
    kind: str  # as in JSON: "null-pointer"
    signal: int
    description: str
    stack: Stack
    instruction: str | None
    address: int | None
    message: str | None
    origin: Origin | None
    heap_error: Finding | None


def _input(raw: structs.OriginInput) -> Input:
    return Input(text(raw.expression), raw.position, thread_from(raw.thread.contents))


def _step(raw: structs.OriginStep) -> Step:
    stack = stack_from(raw.stack)
    return Step(stack.frames[raw.own_frame], stack, raw.times, os.fsdecode(raw.place),
                int(raw.value, 16) if raw.value else None,
                [(each.position, os.fsdecode(each.text))
                 for each in raw.instructions[:raw.instruction_count]],
                [_input(each) for each in raw.others[:raw.other_count]])


def _source(raw: structs.Source) -> Source:
    return Source(os.fsdecode(c.ff_source_kind_name(raw.kind)), os.fsdecode(raw.description),
                  stack_from(raw.stack) if raw.stack.thread else None, text(raw.syscall),
                  text(raw.file), None if raw.offset == structs.UNKNOWN_OFFSET else raw.offset,
                  _origin(structs.Origin.from_address(raw.sender)) if raw.sender else None,
                  _input(raw.rest.contents) if raw.rest else None)


def _origin(raw: structs.Origin) -> Origin:
    return Origin(_input(raw.start), text(raw.value),
                  [_step(each) for each in raw.steps[:raw.step_count]], _source(raw.source))


def find_origin(state: c_void_p, expression: str) -> Origin:
    found = POINTER(structs.Origin)()
    call(c.ff_origin_find, state, os.fsencode(expression), byref(found))
    try:
        return _origin(found.contents)
    finally:
        c.ff_origin_free(found)


def find_crash(handles: Handles, thread: Thread | None) -> Crash | None:
    found = POINTER(structs.Crash)()
    with handles.lock:
        image = handles.thread_pointer(thread).contents.image if thread else None
        if not call(c.ff_crash_find, handles.shared("state"), image, byref(found)):
            return None
    try:
        raw = found.contents
        return Crash(os.fsdecode(c.ff_crash_kind_name(raw.kind)), raw.signal,
                     os.fsdecode(raw.description), stack_from(raw.stack), text(raw.instruction),
                     raw.address if raw.has_address else None, text(raw.message),
                     _origin(raw.origin.contents) if raw.origin else None,
                     finding_from(raw.heap_error.contents) if raw.heap_error else None)
    finally:
        c.ff_crash_free(found)
