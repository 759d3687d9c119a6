"""Real parallelism, many threads, and memory that stays bounded however long the run."""
import os

import pytest
from measure import measure
from support import FOOTFALL, LEVELS, TIMEOUT, footfall, guest, info, record

MB = 1 << 20


def peak_memory(trace, *command, flags=()):
    recording = [FOOTFALL, "record", "-o", trace, *flags, "--", *map(str, command)]
    return measure(recording, timeout=3 * TIMEOUT).memory


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two processors")
@pytest.mark.parametrize("level", ["flow", "memory"])
def test_racy_counter_loses_updates(level, trace):
    record(trace, guest("racy_counter.c"), level=level)


@pytest.mark.parametrize("level", LEVELS)
def test_thousand_live_threads(level, trace):
    assert record(trace, guest("live_threads.c"), level=level).stdout == "all met: ok\n"
    summary = info(trace)
    assert (summary["threads"], summary["complete"]) == (1001, True)
    footfall("verify", trace)


@pytest.mark.parametrize(
    "flags, stores", [((), 3 * 10**7), (("--last", "4M"), 3 * 10**7), (("--level", "full"), 10**7)]
)
@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_run(flags, stores, trace):
    """The short run is long enough to have used every buffer."""
    path = guest("scatter.c")
    short = peak_memory(trace, path, stores, flags=flags)
    trace.unlink()
    long = peak_memory(trace, path, 10 * stores, flags=flags)
    trace.unlink()
    assert MB < long < 256 * MB
    assert long < short + 32 * MB


@pytest.mark.parametrize("protection", ["wx", "rwx"])
@pytest.mark.unsanitized
def test_endless_jit_stays_bounded(protection, trace):
    """A million translations: keeping as little as 256 bytes of each would exceed the limit."""
    assert peak_memory(trace, guest("endless_jit.c"), 2048, protection) < 256 * MB
    assert info(trace)["calls"] > 2048 * 512
    footfall("verify", trace)
