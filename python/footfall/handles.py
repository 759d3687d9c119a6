"""The library's objects for one trace: opened on first use, and closed in the right order."""
import contextlib
import itertools
import os
import threading
import warnings
from ctypes import byref, c_void_p
from dataclasses import dataclass, field, fields
from typing import Any, Iterator

from . import structs
from .library import Error, c, call


class DebugInfoWarning(UserWarning):
    """A module's source lines are missing. The message has the cure."""


class IncompleteTraceWarning(UserWarning):
    """The trace lacks a part of what was to be recorded."""


@dataclass(frozen=True)
class Thread:
    """A thread within one program. An exec starts a new one with the same ids."""
    index: int
    pid: int
    tid: int
    program: str
    instructions: int | None = field(compare=False)  # a replay may make it known


@dataclass(frozen=True)
class Summary:
    """As ff_summary. A count is None while only a replay could tell it."""
    format_version: int
    level: int
    complete: bool
    damaged: bool
    incomplete: bytes
    host: bytes
    region: bytes
    start_time: int
    duration: int
    file_size: int
    chunks: int
    dropped_instructions: int
    instructions: int | None
    calls: int | None
    syscalls: int | None
    signals: int | None
    loads: int | None
    stores: int | None
    modifies: int | None
    processes: int
    threads: int
    is_replay: bool
    kept_size: int


@dataclass(frozen=True)
class Fallback:
    """From `position` on, a process's inputs could not be known, so it was recorded at full."""
    pid: int
    position: int
    reason: str


def _if_known(value: Any) -> Any:
    return None if value == structs.UNKNOWN_COUNT else value


def thread_from(thread: structs.Thread) -> Thread:
    image = thread.image.contents
    return Thread(thread.index, image.pid, thread.tid, os.fsdecode(image.path),
                  _if_known(thread.instructions))


class Handles:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fsdecode(path)
        self.lock = threading.RLock()  # for the stacks and the state, and for opening
        self._open: list[tuple[str, c_void_p]] = []
        self._shared: dict[str, c_void_p] = {}
        self._warned: set[str] = set()
        self._shared["trace"] = self._new("trace", os.fsencode(path), how="open_shared")

    def _new(self, kind: str, *arguments: Any, how: str = "open") -> c_void_p:
        handle = c_void_p()
        call(getattr(c, f"ff_{kind}_{how}"), *arguments, byref(handle))
        self._open.append((kind, handle))
        return handle

    def close(self) -> None:
        with self.lock:
            self.summary()
            self._shared.clear()
            while self._open:
                kind, handle = self._open.pop()
                getattr(c, f"ff_{kind}_close")(handle)

    @property
    def trace(self) -> c_void_p:
        if not self._shared:
            raise Error("the trace is closed")
        return self._shared["trace"]

    def shared(self, kind: str) -> c_void_p:
        """The trace's one "symbolizer", "stacks" or "state"."""
        with self.lock:
            if kind not in self._shared:
                owner = self.shared("symbolizer") if kind == "stacks" else self.trace
                self._shared[kind] = self._new(kind, owner)
            return self._shared[kind]

    @contextlib.contextmanager
    def opened(self, kind: str, *arguments: Any) -> Iterator[c_void_p]:
        """A "cursor", "rows", "heap" or "calls" of the caller's own."""
        with self.lock:
            handle = self._new(kind, self.trace, *arguments)
        try:
            yield handle
        finally:
            with self.lock:
                if (kind, handle) in self._open:
                    self._open.remove((kind, handle))
                    getattr(c, f"ff_{kind}_close")(handle)

    def summary(self) -> Summary:
        """A replay adds to it, and it outlives the trace."""
        with self.lock:
            if self._shared:
                raw = c.ff_trace_summary(self.trace).contents
                self._summary = Summary(*(_if_known(getattr(raw, each.name))
                                          for each in fields(Summary)))
            return self._summary

    def fallbacks(self) -> list[Fallback]:
        found = (c.ff_trace_fallback(self.trace, index) for index in itertools.count())
        return [Fallback(raw[0].image[0].pid, raw[0].position, os.fsdecode(raw[0].reason))
                for raw in itertools.takewhile(bool, found)]

    def threads(self) -> list[Thread]:
        found = (c.ff_trace_thread(self.trace, index) for index in itertools.count())
        return [thread_from(thread.contents) for thread in itertools.takewhile(bool, found)]

    def thread_pointer(self, thread: Thread | None) -> Any:
        if thread is None:
            return None
        found = c.ff_trace_thread(self.trace, thread.index)
        if not found or thread_from(found.contents) != thread:
            raise Error(f"{self.path} has no {thread}")
        return found

    def warn_once(self, message: str, category: type[Warning]) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, category, stacklevel=4)
