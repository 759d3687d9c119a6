"""A recording answers from checkpoints and watchpoints as its whole expansion does."""
import pytest
from replaying import expand, record_inputs
from support import footfall_json, guest, info

WRITERS = "handler threaded read pushing masked repeated_backwards by_bit_offset indexed".split()
WRITERS += ["straddling", "plainly"]


@pytest.fixture(scope="module", params=[0, 1], ids=["quiet page", "busy page"])
def crowded(request, tmp_path_factory):
    trace = tmp_path_factory.mktemp("crowded") / "crowded.trace"
    record_inputs(trace, guest("replay/crowded.c", "-O0"), request.param)
    return trace, expand(trace, "full")


def agreed(traces, *asked):
    recorded, stored = (footfall_json("who", trace, *asked) for trace in traces)
    assert recorded == stored
    return recorded


def names(entries):
    return [entry.get("syscall", entry["function"]) for entry in entries]


def test_every_kind_of_store_is_found_even_if_it_changes_nothing(crowded):
    assert names(agreed(crowded, "crowd+56:8", "--all")["writes"]) == WRITERS


def test_loads_are_found_too(crowded):
    assert "only_reading" in names(agreed(crowded, "crowd+56:8", "--all", "--reads")["reads"])


def test_a_thread_local_variable(crowded):
    assert names(agreed(crowded, "own+8:8", "--count", 1)["writes"]) == ["only_reading"]


def test_a_child_has_its_parents_past_and_shares_its_shared_memory(crowded):
    child = info(crowded[0])["images"][1]["pid"]
    writes = agreed(crowded, "crowd+56:8", "--all", "--pid", child)["writes"]
    assert names(writes) == ["in_child", *WRITERS]
    address = agreed(crowded, "shared")["writes"][0]["value"]
    assert [write["value"] for write in agreed(crowded, f"{address}:8")["writes"]] == ["0x2", "0x1"]


def test_the_last_of_many_stores_with_callers_from_long_before(crowded):
    last, earlier = agreed(crowded, "hot", "--count", 2)["writes"]
    assert (last["value"], earlier["value"]) == (hex(999999), hex(999998))
    assert names(last["stack"])[:5] == ["deep"] * 4 + ["main"]


def test_changes_of_mappings_and_what_the_kernel_does_for_threads(trace, tmp_path):
    output = record_inputs(trace, guest("replay/writers.c"), "replayable", tmp_path / "file").stdout
    assert not info(trace)["fallbacks"]
    traces = trace, expand(trace, "full")
    places = [f"{line.split()[1]}:8" for line in output.splitlines() if "fresh" not in line]
    assert len(places) > 8
    for place in [*places, "abandoned:4"]:
        assert agreed(traces, place)["writes"]
