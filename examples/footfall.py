"""Read footfall traces as NumPy arrays, through libfootfall.

    with footfall.Trace("ls.trace") as trace:
        for batch in trace.batches():
            stores = batch.accesses[batch.accesses["kind"] == footfall.AccessKind.STORE]

The structures below mirror footfall.h. Batches are copies, so they outlive their trace.
"""
import ctypes
import enum
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any, Iterator

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

INSTRUCTION = np.dtype([("address", "u8"), ("length", "u1"), ("kind", "u1")])
ACCESS = np.dtype([("position", "u8"), ("code_address", "u8"), ("address", "u8"), ("size", "u4"),
                   ("kind", "u2")])
_GENERAL = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 fs_base gs_base".split()
REGISTERS = np.dtype([*((name, "u8") for name in _GENERAL), ("xmm", "u8", (16, 2)), ("rip", "u8")])

Level = enum.IntEnum("Level", "FLOW MEMORY FULL", start=0)
AccessKind = enum.IntEnum("AccessKind", "LOAD STORE MODIFY", start=0)
BatchKind = enum.IntEnum("BatchKind", "RUNS ACCESSES FAULTED_ACCESSES EVENT", start=0)
InstructionKind = enum.IntEnum(
    "InstructionKind", "PLAIN BRANCH JUMP JUMP_INDIRECT CALL CALL_INDIRECT RETURN SYSCALL", start=0)
EventType = enum.IntEnum(
    "EventType", "THREAD_START THREAD_END SYSCALL SYSCALL_RETURN SIGNAL SIGNAL_RETURN "
    "REGION_START REGION_END RENAME SPAWN MAP MEMORY", start=0)


class Error(Exception):
    """The library's own message."""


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


class Summary(ctypes.Structure):
    _fields_ = [
        ("format_version", c_uint32), ("level", c_int), ("complete", c_bool), ("damaged", c_bool),
        *((name, c_char_p) for name in ("incomplete", "host", "region")),
        *((name, c_uint64) for name in (
            "start_time", "duration", "file_size", "chunks", "dropped_instructions",
            "instructions", "calls", "syscalls", "signals", "loads", "stores", "modifies")),
        ("processes", c_uint32), ("threads", c_uint32)]


class _Image(ctypes.Structure):
    _fields_ = [("index", c_uint32), ("origin", c_int), ("parent", c_void_p), ("pid", c_int)]


class _Thread(ctypes.Structure):
    _fields_ = [("index", c_uint32), ("tid", c_int), ("image", POINTER(_Image))]


class _Block(ctypes.Structure):
    _fields_ = [("id", c_uint32), ("count", c_uint32), ("mapping", c_void_p),
                ("instructions", c_void_p)]


class _Event(ctypes.Structure):
    _fields_ = [("type", c_int), ("cpu", c_uint32), ("time", c_uint64), ("data", c_void_p),
                ("data_size", c_size_t), ("fields", c_uint64 * 8)]


class _Batch(ctypes.Structure):
    _fields_ = [("kind", c_int), ("thread", POINTER(_Thread)), ("position", c_uint64),
                ("instruction_count", c_uint64), ("runs", c_void_p), ("run_count", c_size_t),
                ("accesses", c_void_p), ("access_count", c_size_t), ("values", c_void_p),
                ("registers", c_void_p), ("event", POINTER(_Event))]


_C_INSTRUCTION = np.dtype([("address", "u8"), ("bytes", "u8"), ("length", "u1"), ("kind", "u1")],
                          align=True)
_C_RUN = np.dtype([("block", "u8"), ("stack_pointer", "u8"), ("first", "u2"), ("count", "u2"),
                   ("access_count", "u4")])
_C_ACCESS = np.dtype([("address", "u8"), ("size", "u4"), ("instruction", "u2"), ("kind", "u2")])
_C_VALUE = np.dtype([("loaded", "u8"), ("stored", "u8")])
_OK, _END = 0, 1
_WANT_ACCESSES, _WANT_VALUES, _WANT_REGISTERS = 1, 2, 4
_ERROR_SIZE = 512
_LAST_POSITION = 2**64 - 1

_library = ctypes.CDLL("libfootfall.so.1")
_library.ff_trace_summary.restype = POINTER(Summary)


def _call(function: Any, *arguments: Any) -> bool:
    """Calls a function that takes an ff_error last. Returns False for FF_END."""
    error = ctypes.create_string_buffer(_ERROR_SIZE)
    status = function(*arguments, error)
    if status not in (_OK, _END):
        raise Error(os.fsdecode(error.value))
    return bool(status == _OK)


def _records(address: int | None, count: int, dtype: np.dtype[np.void]) -> Records:
    return np.frombuffer(ctypes.string_at(address or 0, count * dtype.itemsize), dtype)


class _Code:
    """The instructions of every block seen so far, in one array that runs can index at once."""

    def __init__(self) -> None:
        self.instructions: Records = np.empty(1024, INSTRUCTION)
        self._used = 0
        self._starts: dict[int, int] = {}

    def starts(self, blocks: NDArray[np.uint64]) -> NDArray[np.int64]:
        distinct, places = np.unique(blocks, return_inverse=True)
        return np.array([self._start(block) for block in distinct.tolist()], np.int64)[places]

    def _start(self, pointer: int) -> int:
        if pointer not in self._starts:
            block = _Block.from_address(pointer)
            end = self._used + block.count
            if end > len(self.instructions):
                self.instructions = np.resize(self.instructions, 2 * end)
            added = _records(block.instructions, block.count, _C_INSTRUCTION)
            self.instructions[self._used:end] = added[["address", "length", "kind"]]
            self._starts[pointer], self._used = self._used, end
        return self._starts[pointer]


def _expand(batch: _Batch, code: _Code) -> tuple[Records, Records]:
    """A batch's instructions and accesses, from its runs."""
    runs = _records(batch.runs, batch.run_count, _C_RUN)
    starts, counts = code.starts(runs["block"]), runs["count"].astype(np.int64)
    # Where in the batch each run's block would begin, had it run from its first instruction.
    origins = np.cumsum(counts) - counts - runs["first"]
    instructions = code.instructions[np.repeat(starts - origins, counts) + np.arange(counts.sum())]

    raw = _records(batch.accesses, batch.access_count, _C_ACCESS)
    accesses = np.empty(len(raw), ACCESS)
    if len(raw):
        run = np.repeat(np.arange(len(runs)), runs["access_count"])
        accesses["position"] = batch.position + origins[run] + raw["instruction"]
        accesses["code_address"] = code.instructions["address"][starts[run] + raw["instruction"]]
        for name in ("address", "size", "kind"):
            accesses[name] = raw[name]
    return instructions, accesses


def _values(batch: _Batch, sizes: list[int]) -> list[tuple[bytes | None, bytes | None]]:
    def read(pointer: int, size: int) -> bytes | None:
        return ctypes.string_at(pointer, size) if pointer else None

    pointers = _records(batch.values, batch.access_count, _C_VALUE).tolist()
    return [(read(loaded, size), read(stored, size))
            for (loaded, stored), size in zip(pointers, sizes)]


def _event(event: _Event) -> Event:
    return Event(EventType(event.type), event.cpu, event.time, tuple(event.fields),
                 ctypes.string_at(event.data, event.data_size))


class Trace:
    """An open trace. `summary` has the fields of ff_summary."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._trace = c_void_p()
        self._cursors: list[c_void_p] = []
        self._code = _Code()
        _call(_library.ff_trace_open, os.fsencode(path), byref(self._trace))
        summary = _library.ff_trace_summary(self._trace).contents
        self.summary = Summary(*(getattr(summary, field[0]) for field in Summary._fields_))

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._cursors:
            _library.ff_cursor_close(self._cursors.pop())
        _library.ff_trace_close(self._trace)
        self._trace = c_void_p()

    def batches(self, start: int = 0, count: int | None = None, *, accesses: bool = True,
                values: bool = False, registers: bool = False) -> Iterator[Batch]:
        """Yields `count` instructions from position `start`, with the events among them."""
        if start < 0 or (count is not None and count < 0):
            raise ValueError("start and count cannot be negative")
        if (values or registers) and self.summary.level < Level.FULL:
            raise Error("values and registers need a trace recorded with --level full")
        want = accesses * _WANT_ACCESSES | values * _WANT_VALUES | registers * _WANT_REGISTERS
        cursor, batch = c_void_p(), POINTER(_Batch)()
        self._check_open()
        _call(_library.ff_cursor_open, self._trace, want, byref(cursor))
        self._cursors.append(cursor)
        try:
            _library.ff_cursor_seek(cursor, c_uint64(start),
                                    c_uint64(_LAST_POSITION - start if count is None else count))
            while _call(_library.ff_cursor_next, cursor, byref(batch)):
                yield self._copy(batch.contents, values)
                self._check_open()
        finally:
            if cursor in self._cursors:
                self._cursors.remove(cursor)
                _library.ff_cursor_close(cursor)

    def _check_open(self) -> None:
        if not self._trace:
            raise Error("the trace is closed")

    def _copy(self, batch: _Batch, values: bool) -> Batch:
        instructions, accesses = _expand(batch, self._code)
        thread = batch.thread.contents
        states = len(instructions) + 1
        return Batch(
            BatchKind(batch.kind), thread.image.contents.pid, thread.tid, batch.position,
            instructions, accesses,
            _values(batch, accesses["size"].tolist()) if values else None,
            _records(batch.registers, states, REGISTERS) if batch.registers else None,
            _event(batch.event.contents) if batch.event else None)
