"""The who command."""
import resource

import pytest
from debugging import CULPRITS, line_of, record_overflow, record_tour
from support import dump, footfall, footfall_json, guest, one_line, record


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    trace = tmp_path_factory.mktemp("tour") / "tour.trace"
    record_tour(trace)
    return trace


def values(*arguments):
    return [int(write["value"], 16) for write in footfall_json("who", *arguments)["writes"]]


@pytest.mark.parametrize("culprit", CULPRITS)
def test_names_the_overflow(trace, culprit):
    record_overflow(trace, culprit)
    answer = footfall_json("who", trace, "account+16:8", "--all")
    last, first = answer["writes"][0], answer["writes"][-1]
    guilty = last["stack"][culprit == "read"]
    assert guilty["file"].endswith("overflow.c")
    assert guilty["line"] == line_of("overflow.c", CULPRITS[culprit])
    assert last.get("syscall") == ("read" if culprit == "read" else None)
    assert bytes.fromhex(last["bytes"]) == (b"x" * 8 if culprit == "read" else b"herstone")
    assert (last["tid"] != answer["pid"]) == (culprit == "thread")
    assert (first["line"], first["old_value"]) == (line_of("overflow.c", "innocent"), "0x0")


def test_text_shows_values_and_the_stack(trace):
    record_overflow(trace, "loop")
    lines = footfall("who", trace, "account+23:1").stdout.splitlines()
    assert lines[2].endswith("wrote: 0x0 -> 0x65")
    assert lines[3].split()[:2] == ["in", "set_name"]
    assert lines[4].endswith(f"overflow.c:{line_of('overflow.c', 'caller')}")


def test_before_count_and_addresses(tour):
    answer = footfall_json("who", tour, "total")
    assert values(tour, "total") == [2**64 - 1, 30, 18, 9, 3]
    assert values(tour, "total", "--count", 2) == [2**64 - 1, 30]
    position = answer["writes"][2]["position"]
    assert values(tour, "total", "--before", position) == [9, 3]
    assert values(tour, answer["address"], "--before", position + 1) == [18, 9, 3]
    store = dump(tour, "--from", position, "--count", 1)[-1]
    assert (store["op"], store["address"]) == ("store", answer["address"])


def test_reads_on_request(tour):
    answer = footfall_json("who", tour, "library_calls", "--reads")
    assert [read["value"] for read in answer["reads"]] == ["0x3", "0x2", "0x1", "0x0"]
    assert [write["value"] for write in answer["writes"][:4]] == ["0x4", "0x3", "0x2", "0x1"]


def test_a_child_has_its_parents_past(tour):
    child = max({event["pid"] for event in dump(tour, "--function", "in_child")})
    assert values(tour, "total", "--pid", child) == [1030, 30, 18, 9, 3]


def test_a_thread_local_variable(tour):
    assert values(tour, "own")[0] == 8


def test_finds_the_process_that_has_the_symbol(trace):
    record(trace, "sh", "-c", '"$0"; exit 0', guest("replay/mappings.c"), level="full")
    assert values(trace, "later") == [2, 1]
    assert len(values(trace, "copied")) == 3


@pytest.mark.parametrize("name, syscall", [("seen:8", "getrandom"), ("seen+40:8", "getdents64")])
def test_names_the_system_call(trace, name, syscall):
    record(trace, guest("replay/kernel.c"), level="full", text=False)
    assert footfall_json("who", trace, name)["writes"][0]["syscall"] == syscall


def test_level_memory_says_what_it_lacks(trace):
    record_overflow(trace, "loop", level="memory")
    last = footfall_json("who", trace, "account")["writes"][0]
    assert (last["function"], last["value"]) == ("set_name", None)
    assert "values are not recorded" in one_line(footfall("who", trace, "account").stderr)


def test_level_flow_names_the_flag(trace):
    record_overflow(trace, "loop", level="flow")
    assert "--level memory" in one_line(footfall("who", trace, "account", status=2).stderr)


@pytest.mark.parametrize(
    "name, status, words",
    [
        ("untouched", 1, "no recorded write"),
        ("totl", 2, "did you mean 'total'"),
        ("total:0", 2, "at least 1"),
        ("0xzz", 2, "not an address"),
        ("0xffffffffffffffff:8", 2, "past the end"),
    ],
)
def test_bad_names(tour, name, status, words):
    assert words in one_line(footfall("who", tour, name, status=status).stderr)


def test_an_ambiguous_name_lists_the_choices(trace, tmp_path):
    twin = tmp_path / "twin.c"
    twin.write_text("__attribute__((used)) static int balance = 1;\n")
    record(trace, guest("replay/overflow.c", twin), level="full", status=-11)
    message = one_line(footfall("who", trace, "balance", status=2).stderr)
    assert "ambiguous" in message and message.count("(balance in overflow)") == 2


@pytest.mark.unsanitized
def test_a_long_backward_fill_is_one_write_in_little_memory(trace):
    record(trace, guest("backward_fill.S"))
    limit = 384 << 20  # a fact for each of its 16 million stores would take 512 MiB
    answer = footfall_json("who", trace, "buffer+4096:4", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_DATA, (limit, limit)))
    assert [write["position"] for write in answer["writes"]] == [3]
