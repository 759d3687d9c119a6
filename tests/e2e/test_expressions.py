"""C expressions name the bytes that they name in GDB."""
import json

import pytest
from debugging import debug, printed
from support import footfall, footfall_json, guest, one_line, record

IN_C = [
    "config.limit", "config.half[1]", "config.name", "out[5]", "grid[2]", "grid[2][1]", "*head",
    "head->next->next", "head[1].key", "(*head).next", "table[BLUE].key", "own.key", "visits[1]",
    "((node_t *)anything)->next", "*(short *)&out[5]", "((struct node *)anything)[-1]",
    "*(out + 7 / 2 % 2 + (config.high > 3 && config.low == 0) * 4)", "out[depth]", "node->key",
    "out[sizeof(node_t) / sizeof *out]", "grid[1][~0u >> 30]", "out[(int)2.9]", "*(long *)$rsp",
    "table[head->next->next - table]", "shadowed[2]", "::shadowed[1]", "main::mine.next",
    "die::visits", "'places.c'::hidden.after",
]
IN_CXX = [
    "shop::stock[1].price", "shop::stock[1].name", "shop::stock[1].mark", "shop::Item::made[1]",
    "other.uses", "this->price", "price", "'shop::Box<int>::held'[1]", "other",
]


def crash(folder, source, *flags, compiler=None, level="full"):
    trace = folder / "places.trace"
    record(trace, guest(f"values/{source}", *flags, compiler=compiler), level=level, status=-11)
    return trace


def place(trace, expression, *options):
    answer = footfall_json("who", trace, expression, *options, status=None)
    return int(answer["address"], 16), answer["size"]


@pytest.mark.parametrize(
    "compiler, optimization, level",
    [("gcc", "-O0", "replay"), ("clang", "-O2", "full"), ("g++", "-O2", "full"),
     ("clang++", "-O0", "full")],
)
def test_places_are_those_of_gdb(tmp_path, compiler, optimization, level):
    source, texts = ("places.cpp", IN_CXX) if "++" in compiler else ("places.c", IN_C)
    trace = crash(tmp_path, source, optimization, compiler=compiler, level=level)
    commands = [f"print (long)(&({text}) + {end})" for text in texts for end in (0, 1)]
    output = debug(trace, "continue", *commands)
    numbers = [int(number) for number in printed(output)]
    assert len(numbers) == len(commands), output
    for text, start, end in zip(texts, numbers[::2], numbers[1::2]):
        assert place(trace, text) == (start, end - start), text


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    return crash(tmp_path_factory.mktemp("places"), "places.c", "-O0")


@pytest.mark.parametrize(
    "text, same",
    [
        ("&out[1]", "out+4:4"),
        ("config.name+2:3", "config+2:3"),
        ("grid[1] + 2", "grid[1][2]"),
        ("head->next + 1", "head[2]"),
        ("config.high", "config+20:2"),
        ("(int *)anything+1", "table+36:4"),
        ("out['\\x42' - '\\101' + '\\a' - '\\7']", "out[1]"),
        ('out[config.name == "\\x66irs\\164"]', "out[1]"),
        ("shadowed", "::shadowed"),
        ("mine.key", "main::mine.key"),
        ("places.c::hidden.after", "hidden+4"),
        (" head -> next [ 0 ] . key ", "head[1].key"),
    ],
)
def test_two_spellings(places, text, same):
    assert place(places, text) == place(places, same)


def test_a_locals_past_begins_with_its_frame(places):
    writes = footfall_json("who", places, "depth")["writes"]
    assert [(write["function"], write["value"]) for write in writes] == [("die", "0x2")]


@pytest.mark.parametrize("optimization, arguments", [("-O0", []), ("-O2", []), ("-O0", ["data"])])
def test_callers_have_their_locals_after_a_stray_call(trace, level, optimization, arguments):
    record(trace, guest("values/stray_call.c", optimization), *arguments, level=level, status=-11)
    assert footfall_json("who", trace, "mine")["writes"][0]["value"] == "0x2a"


def test_a_local_is_of_the_thread_that_runs(trace):
    record(trace, guest("values/wanderer.c", "-O0", "-fno-builtin"), level="replay")
    lines = footfall("calls", trace, "--list", "elsewhere", "--json").stdout.splitlines()
    call = json.loads(lines[0])
    write = footfall_json("who", trace, "result[1]", "--before", call["returned"] - 2)["writes"][0]
    assert (write["tid"], write["value"]) == (call["tid"], "0x1") and call["tid"] != call["pid"]


@pytest.mark.parametrize(
    "text, words",
    [
        ("config.limt", "'config' has no member 'limt'; did you mean 'limit'?"),
        ("confg.limit", "did you mean 'config'?"),
        ("dept", "did you mean 'depth'?"),
        ("other.c::hidden", "no symbol named 'other.c::hidden'"),
        ("out[", "missing at the end"),
        ("out[1] out", "an operator is needed in place of 'out'"),
        ("out[1][2]", "'out[1]' is not an array or a pointer"),
        ("*config", "'config' is not a pointer"),
        ("mine.next->key", "'mine.next' is a null pointer"),
        ("out[1 / config.low]", "'config.low' is zero"),
        ("(struct nod *)head", "no type named 'nod'"),
        ("config.limit + 1", "is the value 42"),
        ("depth+1", "is the value 3"),
        ("out[5] * 2", "is the value 6"),
        ("out['\\nn']", "is not one character"),
        ("$eax", "in the register rax"),
        ("$rzx", "no register named"),
    ],
)
def test_mistakes(places, text, words):
    assert words in one_line(footfall("who", places, text, status=2).stderr)


def test_members_need_no_values_but_pointers_do(tmp_path):
    trace = crash(tmp_path, "places.c", "-O0", level="memory")
    assert footfall_json("who", trace, "config.limit")["writes"][0]["function"] == "main"
    assert "'head' is not known" in footfall("who", trace, "head->key", status=2).stderr
    assert "locals need --level full" in footfall("who", trace, "depth", status=2).stderr


def test_without_debug_information_a_cast_gives_the_type(tmp_path):
    trace = crash(tmp_path, "places.c", "-O0", "-g0")
    assert "build with -g, or cast it" in footfall("who", trace, "out[5]", status=2).stderr
    unsized = footfall("who", trace, "((char *)&out)[sizeof out - 1]", status=2).stderr
    assert "the size that sizeof asks for is not known" in unsized
    assert place(trace, "((int *)&out)[5]") == place(trace, "out+20:4")
