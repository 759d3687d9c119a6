"""What a process has allocated."""
from ctypes import POINTER, byref, c_size_t
from dataclasses import dataclass
from typing import Sequence

from . import structs
from .handles import Handles, Thread, thread_from
from .library import c, texts, unsigned
from .stacks import Frame, frames_from
from .structs import HeapOrder

c.ff_heap_summarize.restype = POINTER(structs.HeapSummary)
c.ff_heap_site_at.restype = POINTER(structs.HeapSite)
c.ff_heap_block_at.restype = POINTER(structs.HeapBlock)


@dataclass(frozen=True)
class HeapUsage:
    blocks: int
    bytes: int


@dataclass(frozen=True)
class HeapSite:
    """One allocating stack's share."""
    frames: list[Frame]  # innermost first
    is_cut: bool  # it has outer frames that are not known
    total: HeapUsage
    peak: HeapUsage
    live: HeapUsage


@dataclass(frozen=True)
class HeapCall:
    frames: list[Frame]
    is_cut: bool
    thread: Thread
    position: int


@dataclass(frozen=True)
class HeapBlock:
    address: int
    size: int
    allocated: HeapCall
    freed: HeapCall | None


@dataclass(frozen=True)
class Heap:
    """As ff_heap_summary, with its sites and blocks."""
    pid: int
    position: int
    peak_position: int
    total: HeapUsage
    peak: HeapUsage
    live: HeapUsage
    sites: list[HeapSite]
    blocks: list[HeapBlock]


def _usages(of: structs.HeapSite | structs.HeapSummary) -> dict[str, HeapUsage]:
    return {name: HeapUsage(getattr(of, name).blocks, getattr(of, name).bytes)
            for name in ("total", "peak", "live")}


def _site(site: structs.HeapSite) -> HeapSite:
    return HeapSite(frames_from(site.stack), site.stack.is_cut, **_usages(site))


def _call(call: structs.HeapCall) -> HeapCall:
    return HeapCall(frames_from(call.stack), call.stack.is_cut, thread_from(call.thread.contents),
                    call.position)


def _block(block: structs.HeapBlock) -> HeapBlock:
    return HeapBlock(block.address, block.size, _call(block.allocated),
                     _call(block.freed) if block.freed.thread else None)


def read_heap(handles: Handles, position: int | None, thread: Thread | None, address: int | None,
              blocks: bool, allocators: Sequence[str], order: HeapOrder) -> Heap:
    names = texts(allocators)
    image = handles.thread_pointer(thread).contents.image if thread else None
    # To the library, position 0 is the end. Nothing can be allocated before 1 either.
    before = unsigned(1 if position == 0 else position)
    options = structs.HeapOptions(image, before, unsigned(address or 0), names, order)
    with handles.opened("heap", byref(options)) as heap:
        summary = c.ff_heap_summarize(heap).contents
        listed = range(summary.block_count if blocks or address else 0)
        return Heap(
            summary.image.contents.pid, summary.position, summary.peak_position, **_usages(summary),
            sites=[_site(c.ff_heap_site_at(heap, c_size_t(index)).contents)
                   for index in range(summary.site_count)],
            blocks=[_block(c.ff_heap_block_at(heap, c_size_t(index)).contents) for index in listed])
