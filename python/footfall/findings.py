"""The faults that the checkers find."""
import contextlib
import itertools
import os
from ctypes import POINTER, byref, c_char_p, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, Iterator

from . import structs
from .handles import Handles
from .library import Texts, c, call, text, texts
from .stacks import Stack, stack_from

c.ff_findings_at.restype = POINTER(structs.Finding)
c.ff_finding_kind_name.restype = c_char_p


@dataclass(frozen=True)
class Finding:
    """As ff_finding. What does not apply is None."""
    kind: str  # as in JSON: "use-after-free"
    message: str
    count: int
    address: int
    size: int
    variable: str | None
    block: tuple[int, int] | None  # address and size
    stack: Stack | None
    earlier: Stack | None
    allocated: Stack | None
    freed: Stack | None


def finding_from(raw: structs.Finding) -> Finding:
    stack, earlier, allocated, freed = (
        stack_from(each) if each.thread else None
        for each in (raw.stack, raw.earlier, raw.allocated, raw.freed))
    return Finding(os.fsdecode(c.ff_finding_kind_name(raw.kind)), os.fsdecode(raw.message),
                   raw.count, raw.address, raw.size, text(raw.variable),
                   (raw.block_address, raw.block_size) if allocated else None,
                   stack, earlier, allocated, freed)


@contextlib.contextmanager
def suppressions_from(paths: Texts) -> Iterator[c_void_p]:
    suppressions = c_void_p()
    call(c.ff_suppressions_read, texts(paths), byref(suppressions))
    try:
        yield suppressions
    finally:
        c.ff_suppressions_free(suppressions)


def run_checker(handles: Handles, checker: Any, options: Any) -> list[Finding]:
    findings = c_void_p()
    with handles.lock:
        try:
            call(checker, handles.trace, options, byref(findings))
            found = (c.ff_findings_at(findings, c_size_t(index)) for index in itertools.count())
            return [finding_from(each.contents) for each in itertools.takewhile(bool, found)]
        finally:
            c.ff_findings_free(findings)


def check(handles: Handles, suppressions: Texts, allocators: Texts, leaks: bool) -> list[Finding]:
    with suppressions_from(suppressions) as rules:
        options = structs.CheckOptions(rules, texts(allocators), not leaks)
        return run_checker(handles, c.ff_check, byref(options))


def races(handles: Handles, suppressions: Texts, allocators: Texts) -> list[Finding]:
    with suppressions_from(suppressions) as rules:
        options = structs.RacesOptions(rules, texts(allocators))
        return run_checker(handles, c.ff_races, byref(options))
