"""Read footfall traces as NumPy arrays and data frames, and ask for stacks, memory and writers.

    with footfall.Trace("ls.trace") as trace:
        accesses = trace.frame("accesses")
        print(accesses["function"].value_counts().head())
"""
from .batches import ACCESS, INSTRUCTION, Batch, Event, Records
from .calls import Call
from .cluster import dask_frame
from .findings import Finding
from .handles import DebugInfoWarning, Fallback, IncompleteTraceWarning, Summary, Thread
from .heap import Heap, HeapBlock, HeapCall, HeapSite, HeapUsage
from .library import Error, Unavailable
from .origin import Crash, Input, Origin, Source, Step
from .stacks import Frame, Stack
from .state import Write
from .structs import (REGISTERS, AccessKind, BatchKind, Doubt, EventType, HeapOrder,
                      InstructionKind, Level, StackBase, Status, WriteKind)
from .trace import Trace

__all__ = [
    "ACCESS", "INSTRUCTION", "REGISTERS", "AccessKind", "Batch", "BatchKind", "DebugInfoWarning",
    "Doubt", "Error", "Event", "EventType", "Fallback", "Frame", "IncompleteTraceWarning",
    "Call", "Finding", "Heap", "HeapBlock", "HeapCall", "HeapOrder", "HeapSite", "HeapUsage",
    "Crash", "Input", "Origin", "Source", "Step",
    "InstructionKind", "Level", "Records", "Stack", "StackBase", "Status", "Summary", "Thread",
    "Trace", "Unavailable", "Write", "WriteKind", "dask_frame",
]
