"""What the tests of level replay share."""
import struct

import xxhash
from support import BUILD, TIMEOUT, footfall, info, record, run

HEADER = struct.Struct("<IIIIQ")
START, CHUNK = 1, 9


def record_inputs(trace, *command, **options):
    return record(trace, *command, level="replay", **options)


def check_replay(trace, *command, timeout=TIMEOUT, **options):
    """Records a run whose inputs must all be known, and replays it."""
    result = record_inputs(trace, *command, timeout=timeout, **options)
    assert info(trace)["fallbacks"] == []
    footfall("verify", trace, timeout=timeout)
    return result


def expand(trace, level, *flags):
    expansion = trace.with_suffix(f".{level}")
    footfall("expand", trace, "--level", level, "-o", expansion, *flags)
    return expansion


def digest(trace, timeout=TIMEOUT):
    """Running sums of every instruction, register, access, value and event."""
    return run(BUILD / "tests" / "trace_digest", trace, 10000, timeout=timeout).stdout.splitlines()


def check_expansion(trace, *command, **options):
    """Stores a run and logs its inputs at once. The log must give that very trace again."""
    result = record(trace, *command, level="full", flags=["--with-inputs"], **options)
    assert digest(expand(trace, "full")) == digest(trace)
    return result


def records(trace):
    """The type, head and body of each record."""
    data, at = trace.read_bytes(), 12
    while at < len(data):
        _, kind, head_size, body_size, _ = HEADER.unpack_from(data, at)
        head_end = at + HEADER.size + head_size
        yield kind, data[at + HEADER.size:head_end], data[head_end:head_end + body_size]
        at = head_end + body_size


def rewrite(trace, change):
    """Passes each record through `change`, which may drop it, and mends the checksums."""
    parts = [trace.read_bytes()[:12]]
    for kind, head, body in filter(None, (change(*record) for record in records(trace))):
        rest = HEADER.pack(0, kind, len(head), len(body), xxhash.xxh3_64_intdigest(body))[4:]
        check = xxhash.xxh3_64_intdigest(head, seed=xxhash.xxh3_64_intdigest(rest))
        parts += [struct.pack("<I", check & 0xFFFFFFFF), rest, head, body]
    trace.write_bytes(b"".join(parts))
