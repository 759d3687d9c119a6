"""The enumerations and structs of include/footfall. A struct that may grow stops where we do."""
import enum
from ctypes import (POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32,
                    c_uint64, c_void_p)

import numpy as np

Status = enum.IntEnum(
    "Status", "OK END IO NOT_TRACE VERSION CORRUPT LIMIT NOMEM ARGUMENT NO_DEBUG_INFO CHANGED "
    "UNAVAILABLE", start=0)
Level = enum.IntEnum("Level", "FLOW MEMORY FULL", start=0)
AccessKind = enum.IntEnum("AccessKind", "LOAD STORE MODIFY", start=0)
BatchKind = enum.IntEnum("BatchKind", "RUNS ACCESSES FAULTED_ACCESSES EVENT", start=0)
InstructionKind = enum.IntEnum(
    "InstructionKind", "PLAIN BRANCH JUMP JUMP_INDIRECT CALL CALL_INDIRECT RETURN SYSCALL", start=0)
EventType = enum.IntEnum(
    "EventType", "THREAD_START THREAD_END SYSCALL SYSCALL_RETURN SIGNAL SIGNAL_RETURN "
    "REGION_START REGION_END RENAME SPAWN MAP MEMORY", start=0)
StackBase = enum.IntEnum("StackBase", "THREAD COROUTINE UNKNOWN", start=0)
WriteKind = enum.IntEnum(
    "WriteKind", "UNKNOWN STORE LOAD SYSCALL SIGNAL_FRAME THREAD_EXIT MAP UNMAP DISCARD MOVE",
    start=0)
Doubt = enum.IntEnum("Doubt", "NONE SYSCALL INSTRUCTION ASYNC PROCESS ORDER GAP CHANGED", start=0)
HeapOrder = enum.IntEnum("HeapOrder", "TOTAL PEAK LIVE COUNT", start=0)
Column = enum.IntEnum(
    "Column", "POSITION PID TID CODE_ADDRESS LENGTH KIND FUNCTION MODULE FILE LINE ADDRESS SIZE "
    "LOADED STORED", start=0)

POSITION_END = UNKNOWN_COUNT = UNKNOWN_OFFSET = 2**64 - 1


class Summary(Structure):
    _fields_ = [
        ("format_version", c_uint32), ("level", c_int), ("complete", c_bool), ("damaged", c_bool),
        *((name, c_char_p) for name in ("incomplete", "host", "region")),
        *((name, c_uint64) for name in (
            "start_time", "duration", "file_size", "chunks", "dropped_instructions",
            "instructions", "calls", "syscalls", "signals", "loads", "stores", "modifies")),
        ("processes", c_uint32), ("threads", c_uint32), ("is_replay", c_bool),
        ("kept_size", c_uint64)]


class ReplayOptions(Structure):
    _fields_ = [("level", c_int), ("from", c_uint64), ("count", c_uint64)]


class Image(Structure):
    _fields_ = [("index", c_uint32), ("origin", c_int), ("parent", c_void_p), ("pid", c_int),
                ("ppid", c_int), ("time", c_uint64), ("path", c_char_p)]


class Thread(Structure):
    _fields_ = [("index", c_uint32), ("tid", c_int), ("image", POINTER(Image)),
                ("instructions", c_uint64)]


class Fallback(Structure):
    _fields_ = [("image", POINTER(Image)), ("position", c_uint64), ("reason", c_char_p)]


class Module(Structure):
    _fields_ = [("index", c_uint32), ("path", c_char_p)]


class Mapping(Structure):
    _fields_ = [("index", c_uint32), ("module", POINTER(Module))]


class Block(Structure):
    _fields_ = [("id", c_uint32), ("count", c_uint32), ("mapping", c_void_p),
                ("instructions", c_void_p)]


class Event(Structure):
    _fields_ = [("type", c_int), ("cpu", c_uint32), ("time", c_uint64), ("data", c_void_p),
                ("data_size", c_size_t), ("fields", c_uint64 * 8)]


class Batch(Structure):
    _fields_ = [("kind", c_int), ("thread", POINTER(Thread)), ("position", c_uint64),
                ("instruction_count", c_uint64), ("runs", c_void_p), ("run_count", c_size_t),
                ("accesses", c_void_p), ("access_count", c_size_t), ("values", c_void_p),
                ("registers", c_void_p), ("event", POINTER(Event)), ("has_moved_blocks", c_bool)]


class SourceLine(Structure):
    _fields_ = [("file", c_char_p), ("line", c_uint32)]


class Frame(Structure):
    _fields_ = [("name", c_char_p), ("function", c_void_p), ("mapping", POINTER(Mapping)),
                ("address", c_uint64), ("source", SourceLine), ("inlined", c_bool)]


class Stack(Structure):
    _fields_ = [("thread", POINTER(Thread)), ("position", c_uint64), ("frames", POINTER(Frame)),
                ("count", c_size_t), ("base", c_int)]


class Argument(Structure):
    _fields_ = [("name", c_char_p), ("value", c_char_p)]


class Call(Structure):
    _fields_ = [("thread", POINTER(Thread)), ("position", c_uint64), ("returned", c_uint64),
                ("function", c_char_p), ("arguments", POINTER(Argument)),
                ("argument_count", c_size_t), ("result", c_char_p), ("is_void", c_bool),
                ("frames", POINTER(Frame)), ("count", c_size_t), ("stack_id", c_uint32)]


class HeapOptions(Structure):
    _fields_ = [("image", POINTER(Image)), ("before", c_uint64), ("address", c_uint64),
                ("allocators", POINTER(c_char_p)), ("order", c_int)]


class HeapUsage(Structure):
    _fields_ = [("blocks", c_uint64), ("bytes", c_uint64)]


_USAGES = [(name, HeapUsage) for name in ("total", "peak", "live")]


class HeapSummary(Structure):
    _fields_ = [("image", POINTER(Image)), ("position", c_uint64), *_USAGES,
                *((name, c_uint64) for name in ("peak_position", "site_count", "block_count"))]


class HeapStack(Structure):
    _fields_ = [("frames", POINTER(Frame)), ("count", c_size_t), ("is_cut", c_bool)]


class HeapSite(Structure):
    _fields_ = [("stack", HeapStack), *_USAGES]


class HeapCall(Structure):
    _fields_ = [("thread", POINTER(Thread)), ("position", c_uint64), ("stack", HeapStack)]


class HeapBlock(Structure):
    _fields_ = [("address", c_uint64), ("size", c_uint64), ("allocated", HeapCall),
                ("freed", HeapCall)]


class Finding(Structure):
    _fields_ = [("kind", c_int), ("message", c_char_p),
                *((name, c_uint64) for name in ("count", "address", "size")),
                *((name, c_char_p) for name in ("variable", "syscall", "routine")),
                ("block_address", c_uint64), ("block_size", c_uint64),
                *((name, Stack) for name in ("stack", "earlier", "allocated", "freed"))]


class OriginInput(Structure):
    _fields_ = [("expression", c_char_p), ("thread", POINTER(Thread)), ("position", c_uint64)]


class OriginInstruction(Structure):
    _fields_ = [("position", c_uint64), ("address", c_uint64), ("text", c_char_p)]


class OriginStep(Structure):
    _fields_ = [("stack", Stack), ("own_frame", c_size_t), ("times", c_uint64),
                ("place", c_char_p), ("value", c_char_p),
                ("instructions", POINTER(OriginInstruction)), ("instruction_count", c_size_t),
                ("others", POINTER(OriginInput)), ("other_count", c_size_t)]


class Source(Structure):
    _fields_ = [("kind", c_int), ("description", c_char_p), ("stack", Stack),
                ("syscall", c_char_p), ("file", c_char_p), ("offset", c_uint64),
                ("sender", c_void_p), ("rest", POINTER(OriginInput))]


class Origin(Structure):
    _fields_ = [("start", OriginInput), ("value", c_char_p), ("steps", POINTER(OriginStep)),
                ("step_count", c_size_t), ("source", Source)]


class Crash(Structure):
    _fields_ = [("kind", c_int), ("signal", c_int), ("description", c_char_p), ("stack", Stack),
                ("instruction", c_char_p), ("has_address", c_bool), ("address", c_uint64),
                ("message", c_char_p), ("origin", POINTER(Origin)),
                ("heap_error", POINTER(Finding))]


class CheckOptions(Structure):
    _fields_ = [("suppressions", c_void_p), ("allocators", POINTER(c_char_p)),
                ("ignores_leaks", c_bool)]


class RacesOptions(Structure):
    _fields_ = [("suppressions", c_void_p), ("allocators", POINTER(c_char_p))]


class Range(Structure):
    _fields_ = [(name, c_uint64) for name in ("address", "size", "from", "until")]


class Write(Structure):
    _fields_ = [("kind", c_int), ("doubt", c_int), ("thread", POINTER(Thread)),
                ("position", c_uint64), ("code_address", c_uint64), ("mapping", POINTER(Mapping)),
                ("syscall", c_int64), ("address", c_uint64), ("size", c_uint64),
                ("old_bytes", c_void_p), ("new_bytes", c_void_p), ("reason", c_char_p)]


# Structs that come in long arrays.
INSTRUCTION = np.dtype([("address", "u8"), ("bytes", "u8"), ("length", "u1"), ("kind", "u1")],
                       align=True)
RUN = np.dtype([("block", "u8"), ("stack_pointer", "u8"), ("first", "u2"), ("count", "u2"),
                ("access_count", "u4")])
ACCESS = np.dtype([("address", "u8"), ("size", "u4"), ("instruction", "u2"), ("kind", "u2")])
VALUE = np.dtype([("loaded", "u8"), ("stored", "u8")])
_WORDS = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 fs_base gs_base".split()
REGISTERS = np.dtype([*((name, "u8") for name in _WORDS), ("xmm", "u8", (16, 2)), ("rip", "u8")])
