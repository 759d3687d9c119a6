"""Call stacks, and the names of code."""
import os
from ctypes import POINTER, byref, c_size_t, c_uint64
from dataclasses import dataclass
from typing import Any

from . import structs
from .handles import DebugInfoWarning, Handles, Thread, thread_from
from .library import attempt, c, call, text, unsigned
from .structs import StackBase


@dataclass(frozen=True)
class Frame:
    """A function, and where it has got to. What is not known is None."""
    function: str
    file: str | None
    line: int | None
    module: str | None
    address: int | None
    inlined: bool  # into the next frame


@dataclass(frozen=True)
class Stack:
    thread: Thread
    position: int
    frames: list[Frame]  # innermost first
    base: StackBase


def _frame(frame: structs.Frame) -> Frame:
    module = frame.mapping.contents.module.contents.path if frame.mapping else None
    return Frame(os.fsdecode(frame.name), text(frame.source.file), frame.source.line or None,
                 text(module), frame.address or None, frame.inlined)


def frames_from(stack: Any) -> list[Frame]:
    """Of any struct that has `frames` and their `count`."""
    return [_frame(frame) for frame in stack.frames[:stack.count]]


def stack_from(stack: structs.Stack) -> Stack:
    return Stack(thread_from(stack.thread.contents), stack.position, frames_from(stack),
                 StackBase(stack.base))


def innermost_frame(handles: Handles, mapping: Any, address: int) -> Frame:
    frame = structs.Frame()
    error = attempt(c.ff_frames_at, handles.shared("symbolizer"), mapping, c_uint64(address),
                    byref(frame), c_size_t(1), byref(c_size_t()))
    if error and mapping and not mapping.contents.module.contents.path.startswith(b"["):  # [vdso]
        handles.warn_once(str(error), DebugInfoWarning)
    return _frame(frame)


def stack_at(handles: Handles, position: int, thread: Thread | None) -> Stack:
    found = POINTER(structs.Stack)()
    with handles.lock:
        call(c.ff_stack_at, handles.shared("stacks"), handles.thread_pointer(thread),
             unsigned(position), byref(found))
        stack = found.contents
        for frame in stack.frames[:stack.count]:
            if frame.address and not frame.source.file:
                innermost_frame(handles, frame.mapping, frame.address)  # says why
        return stack_from(stack)
