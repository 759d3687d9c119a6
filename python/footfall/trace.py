"""An open trace, and every question that it answers."""
import os
import weakref
from ctypes import byref
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from . import findings, state
from .batches import Batch, read_batches
from .calls import Call, read_calls
from .findings import Finding
from .handles import Fallback, Handles, Summary, Thread
from .heap import Heap, read_heap
from .library import Texts, c, call, unsigned
from .origin import Crash, Origin, find_crash, find_origin
from .stacks import Stack, stack_at
from .state import Place, Write, state_at
from .structs import HeapOrder, Level, ReplayOptions
from .tables import read_table

if TYPE_CHECKING:
    import pandas as pd


class Trace:
    """Answers are copies, so they outlive the trace.

    Threads may share a trace, but none may close it while another is in a call.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._handles = Handles(path)
        weakref.finalize(self, self._handles.close).atexit = False

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._handles.close()

    @property
    def summary(self) -> Summary:
        return self._handles.summary()

    @property
    def threads(self) -> list[Thread]:
        return self._handles.threads()

    @property
    def fallbacks(self) -> list[Fallback]:
        return self._handles.fallbacks()

    def replay(self, level: Level = Level.FULL) -> None:
        """Replays a recording now, which is faster at a lower level. Otherwise the first question
        does, at level full. Only the first replay counts, and other traces are left as they are."""
        call(c.ff_trace_replay, self._handles.trace, byref(ReplayOptions(level)))

    def batches(self, start: int = 0, count: int | None = None, *, accesses: bool = True,
                values: bool = False, registers: bool = False) -> Iterator[Batch]:
        """Yields `count` instructions from position `start`, with the events among them."""
        yield from read_batches(self._handles, start, count, accesses, values, registers)

    def arrays(self, table: str, columns: Iterable[str] | None = None, *, start: int = 0,
               count: int | None = None, thread: Thread | None = None) -> dict[str, NDArray[Any]]:
        """The "instructions" or "accesses" of `count` instructions from position `start`."""
        return read_table(self._handles, table, columns, start, count, thread).to_arrays()

    def frame(self, table: str, columns: Iterable[str] | None = None, *, start: int = 0,
              count: int | None = None, thread: Thread | None = None) -> "pd.DataFrame":
        """The same as a pandas frame, in which names are categorical."""
        return read_table(self._handles, table, columns, start, count, thread).to_frame()

    def windows(self, least: int = 1) -> Iterator[tuple[int, int]]:
        """Cuts the trace where seeking is cheap, into (start, count) of `least` instructions or
        more. The last may have fewer."""
        self.replay()
        start = 0
        while True:
            last = unsigned(start + max(least, 1) - 1)
            end = c.ff_trace_boundary_after(self._handles.trace, last)
            if end <= start:
                return
            yield start, end - start
            start = end

    def stack(self, position: int, thread: Thread | None = None) -> Stack:
        """While the instruction at `position` runs, or the latest of `thread` before it."""
        return stack_at(self._handles, position, thread)

    def calls(self, names: str, where: str | None = None) -> Iterator[Call]:
        """Each call of the functions, which have commas between them, that meets a C condition."""
        return read_calls(self._handles, names, where)

    def heap(self, position: int | None = None, thread: Thread | None = None, *,
             address: int | None = None, blocks: bool = False, allocators: Sequence[str] = (),
             order: HeapOrder = HeapOrder.TOTAL) -> Heap:
        """What the thread's process, or the first, has allocated before `position` or the end.

        With `blocks` it lists the live ones, and with `address` those that ever held it.
        """
        return read_heap(self._handles, position, thread, address, blocks, allocators, order)

    def check(self, *, suppressions: Texts = (), allocators: Iterable[str] = (),
              leaks: bool = True) -> list[Finding]:
        """Heap errors and leaks. Raises Unavailable unless the whole run could be checked."""
        return findings.check(self._handles, suppressions, allocators, leaks)

    def races(self, *, suppressions: Texts = (), allocators: Texts = ()) -> list[Finding]:
        """Data races. Raises Unavailable unless the whole run could be checked."""
        return findings.races(self._handles, suppressions, allocators)

    def crash(self, thread: Thread | None = None) -> Crash | None:
        """Why the process that crashed, or the thread's, did so; None if it did not."""
        return find_crash(self._handles, thread)

    # These speak of the moment before the instruction at `position`, or of the trace's end. The
    # default thread is the one that runs there.

    def memory(self, place: Place, position: int | None = None,
               thread: Thread | None = None) -> bytes:
        """Raises Unavailable unless every byte is known."""
        with state_at(self._handles, position, thread) as moment:
            return state.read_memory(moment, place)

    def known_memory(self, place: Place, position: int | None = None,
                     thread: Thread | None = None) -> "np.ma.MaskedArray[Any, Any]":
        """The same bytes, with a mask over those that are not known."""
        with state_at(self._handles, position, thread) as moment:
            return state.read_known_memory(moment, place)

    def registers(self, position: int | None = None,
                  thread: Thread | None = None) -> dict[str, int]:
        with state_at(self._handles, position, thread) as moment:
            return state.read_registers(moment)

    def register(self, name: str, position: int | None = None, thread: Thread | None = None) -> int:
        """By its name in GDB. Raises Unavailable if the trace does not hold it."""
        with state_at(self._handles, position, thread) as moment:
            return state.read_register(moment, name)

    def origin(self, expression: str, position: int | None = None,
               thread: Thread | None = None) -> Origin:
        """Follows a value back to where it came from."""
        with state_at(self._handles, position, thread) as moment:
            return find_origin(moment, expression)

    def writes(self, place: Place, position: int | None = None, thread: Thread | None = None, *,
               limit: int | None = 1, loads: bool = False) -> list[Write]:
        """The last writes, newest first. If the last writer is not known, one more comes first."""
        with state_at(self._handles, position, thread) as moment:
            return state.find_writes(self._handles, moment, place, limit, loads)
