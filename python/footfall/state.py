"""Memory, registers and last writers at a position."""
import contextlib
import ctypes
import itertools
import os
from ctypes import byref, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any, Iterator

import numpy as np

from . import structs
from .handles import Handles, Thread, thread_from
from .library import Unavailable, attempt, c, call, text, unsigned
from .stacks import Frame, innermost_frame
from .structs import POSITION_END, Doubt, WriteKind

_MAX_REGISTER_SIZE = 64
_WRITES_AND_LOADS = 1

Place = str | tuple[int, int]  # a variable as `footfall who` takes it, or an address and a size


@dataclass(frozen=True)
class Write:
    """What something did to the bytes. If the kind is UNKNOWN, the rest describes the suspect."""
    kind: WriteKind
    doubt: Doubt
    reason: str | None  # the doubt in words
    thread: Thread | None
    position: int
    frame: Frame | None  # the innermost; Trace.stack(position) has the callers
    syscall: int | None
    address: int
    size: int
    old: bytes | None
    new: bytes | None


@contextlib.contextmanager
def state_at(handles: Handles, position: int | None, thread: Thread | None) -> Iterator[c_void_p]:
    with handles.lock:
        state = handles.shared("state")
        call(c.ff_state_seek, state, handles.thread_pointer(thread), unsigned(position))
        yield state


def _locate(state: c_void_p, place: Place, must_be_alive: bool) -> structs.Range:
    if not isinstance(place, str):
        address, size = place
        return structs.Range(unsigned(address), unsigned(size), 0, POSITION_END)
    found = structs.Range()
    error = attempt(c.ff_state_variable, state, os.fsencode(place), byref(found))
    if error and (must_be_alive or not isinstance(error, Unavailable) or not found.size):
        raise error
    return found


def read_memory(state: c_void_p, place: Place) -> bytes:
    found = _locate(state, place, must_be_alive=True)
    data = ctypes.create_string_buffer(found.size)
    call(c.ff_state_read, state, c_uint64(found.address), c_size_t(found.size), data, None)
    return data.raw


def read_known_memory(state: c_void_p, place: Place) -> "np.ma.MaskedArray[Any, Any]":
    found = _locate(state, place, must_be_alive=True)
    data, known = np.zeros(found.size, np.uint8), np.zeros(found.size, np.bool_)
    with contextlib.suppress(Unavailable):
        call(c.ff_state_read, state, c_uint64(found.address), c_size_t(found.size),
             c_void_p(data.ctypes.data), c_void_p(known.ctypes.data))
    masked = data.view(np.ma.MaskedArray)
    masked.mask = ~known
    return masked


def read_register(state: c_void_p, name: str) -> int:
    value, size = ctypes.create_string_buffer(_MAX_REGISTER_SIZE), c_size_t()
    call(c.ff_state_register, state, name.lower().lstrip("$%").encode(), value, byref(size))
    return int.from_bytes(value.raw[:size.value], "little")


def read_registers(state: c_void_p) -> dict[str, int]:
    registers = np.zeros(1, structs.REGISTERS)
    call(c.ff_state_registers, state, c_void_p(registers.ctypes.data))
    words = {name: int(registers[name][0]) for name in registers.dtype.names or () if name != "xmm"}
    return words | {f"xmm{index}": high << 64 | low
                    for index, (low, high) in enumerate(registers["xmm"][0].tolist())}


def _write(handles: Handles, write: structs.Write) -> Write:
    old, new = (ctypes.string_at(pointer, write.size) if pointer else None
                for pointer in (write.old_bytes, write.new_bytes))
    return Write(
        WriteKind(write.kind), Doubt(write.doubt), text(write.reason) or None,
        thread_from(write.thread.contents) if write.thread else None, write.position,
        innermost_frame(handles, write.mapping, write.code_address) if write.code_address else None,
        write.syscall if write.syscall >= 0 else None, write.address, write.size, old, new)


def find_writes(handles: Handles, state: c_void_p, place: Place, limit: int | None,
                loads: bool) -> list[Write]:
    writes = c_void_p()
    call(c.ff_state_writes, state, byref(_locate(state, place, must_be_alive=False)),
         loads * _WRITES_AND_LOADS, unsigned(limit), byref(writes))
    try:
        found = (c.ff_writes_at(writes, c_size_t(index)) for index in itertools.count())
        return [_write(handles, write.contents) for write in itertools.takewhile(bool, found)]
    finally:
        c.ff_writes_free(writes)
