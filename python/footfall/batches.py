"""A cursor's batches, copied into NumPy arrays."""
import ctypes
from ctypes import POINTER, byref
from dataclasses import dataclass
from typing import Iterator

import numpy as np
from numpy.typing import NDArray

from . import structs
from .handles import Handles
from .library import Error, c, call, unsigned
from .structs import REGISTERS, BatchKind, EventType, Level

Records = NDArray[np.void]

INSTRUCTION = np.dtype([("address", "u8"), ("length", "u1"), ("kind", "u1")])
ACCESS = np.dtype([("position", "u8"), ("code_address", "u8"), ("address", "u8"), ("size", "u4"),
                   ("kind", "u2")])
_WANT_ACCESSES, _WANT_VALUES, _WANT_REGISTERS = 1, 2, 4


@dataclass(frozen=True)
class Event:
    type: EventType
    cpu: int
    time: int
    fields: tuple[int, ...]  # the union of ff_event, as unsigned numbers
    data: bytes


@dataclass(frozen=True)
class Batch:
    """A stretch of one thread. Its first instruction is at `position`."""
    kind: BatchKind
    pid: int
    tid: int
    position: int
    instructions: Records  # of INSTRUCTION
    accesses: Records  # of ACCESS
    values: list[tuple[bytes | None, bytes | None]] | None  # loaded and stored, for each access
    registers: Records | None  # of REGISTERS: before each instruction, then after the last
    event: Event | None


def _records(address: int | None, count: int, dtype: np.dtype[np.void]) -> Records:
    return np.frombuffer(ctypes.string_at(address or 0, count * dtype.itemsize), dtype)


class _Code:
    """The instructions of every block seen so far, in one array that runs can index at once."""

    def __init__(self) -> None:
        self.instructions: Records = np.empty(1024, INSTRUCTION)
        self._used = 0
        self._starts: dict[int, int] = {}
        self._mappings: dict[int, int | None] = {}  # that each block's addresses are those of

    def starts(self, blocks: NDArray[np.uint64], may_have_moved: bool) -> NDArray[np.int64]:
        distinct, places = np.unique(blocks, return_inverse=True)
        starts = [self._start(block, may_have_moved) for block in distinct.tolist()]
        return np.array(starts, np.int64)[places]

    def _start(self, pointer: int, may_have_moved: bool) -> int:
        """The library uses one block for every process that repeats a mapping."""
        is_new = pointer not in self._starts
        if not is_new and not may_have_moved:
            return self._starts[pointer]
        block = structs.Block.from_address(pointer)
        if is_new:
            self._starts[pointer] = self._used
            self._used += block.count
            if self._used > len(self.instructions):
                self.instructions = np.resize(self.instructions, 2 * self._used)
        start = self._starts[pointer]
        if is_new or self._mappings[pointer] != block.mapping:
            added = _records(block.instructions, block.count, structs.INSTRUCTION)
            self.instructions[start:start + block.count] = added[["address", "length", "kind"]]
            self._mappings[pointer] = block.mapping
        return start


def _expand(batch: structs.Batch, code: _Code) -> tuple[Records, Records]:
    """A batch's instructions and accesses, from its runs."""
    runs = _records(batch.runs, batch.run_count, structs.RUN)
    starts = code.starts(runs["block"], batch.has_moved_blocks)
    counts = runs["count"].astype(np.int64)
    # Where in the batch each run's block would begin, had it run from its first instruction.
    origins = np.cumsum(counts) - counts - runs["first"]
    instructions = code.instructions[np.repeat(starts - origins, counts) + np.arange(counts.sum())]

    raw = _records(batch.accesses, batch.access_count, structs.ACCESS)
    accesses = np.empty(len(raw), ACCESS)
    if len(raw):
        run = np.repeat(np.arange(len(runs)), runs["access_count"])
        accesses["position"] = batch.position + origins[run] + raw["instruction"]
        accesses["code_address"] = code.instructions["address"][starts[run] + raw["instruction"]]
        for name in ("address", "size", "kind"):
            accesses[name] = raw[name]
    return instructions, accesses


def _values(batch: structs.Batch, sizes: list[int]) -> list[tuple[bytes | None, bytes | None]]:
    def read(pointer: int, size: int) -> bytes | None:
        return ctypes.string_at(pointer, size) if pointer else None

    pointers = _records(batch.values, batch.access_count, structs.VALUE).tolist()
    return [(read(loaded, size), read(stored, size))
            for (loaded, stored), size in zip(pointers, sizes)]


def _event(event: structs.Event) -> Event:
    return Event(EventType(event.type), event.cpu, event.time, tuple(event.fields),
                 ctypes.string_at(event.data, event.data_size))


def _copy(batch: structs.Batch, code: _Code, values: bool) -> Batch:
    instructions, accesses = _expand(batch, code)
    thread = batch.thread.contents
    states = len(instructions) + 1
    return Batch(
        BatchKind(batch.kind), thread.image.contents.pid, thread.tid, batch.position,
        instructions, accesses,
        _values(batch, accesses["size"].tolist()) if values else None,
        _records(batch.registers, states, REGISTERS) if batch.registers else None,
        _event(batch.event.contents) if batch.event else None)


def read_batches(handles: Handles, start: int, count: int | None, accesses: bool, values: bool,
                 registers: bool) -> Iterator[Batch]:
    if (values or registers) and c.ff_trace_summary(handles.trace).contents.level < Level.FULL:
        raise Error("values and registers need a trace recorded with --level full, or replayed "
                    "at that level")
    want = accesses * _WANT_ACCESSES | values * _WANT_VALUES | registers * _WANT_REGISTERS
    code, batch = _Code(), POINTER(structs.Batch)()
    with handles.opened("cursor", want) as cursor:
        c.ff_cursor_seek(cursor, unsigned(start), unsigned(count))
        # `handles.trace` raises if the trace was closed between two batches.
        while handles.trace and call(c.ff_cursor_next, cursor, byref(batch)):
            yield _copy(batch.contents, code, values)
