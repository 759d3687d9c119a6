"""`heap` against what programs say that they allocated, and against DHAT."""
import json
import re
import shutil

import pytest
from support import GUESTS, STATIC, footfall, footfall_json, guest, info, one_line, record, run

NAMED = ("pool_get=malloc(_,size)", " pool_put = FREE(_, Pointer) ", "roomy_alloc=malloc")
POOL = [f"--allocator={name}" for name in NAMED]
QUERY = """
create table t(id integer primary key, s text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
insert into t select i, printf('row-%d', i * 104729 % 1009) from n;
select count(distinct s) from t;
"""


def record_ledger(trace, program, level="replay"):
    """The blocks that the guest says it allocated: from name to address and size."""
    lines = record(trace, program, level=level).stdout.splitlines()
    return {name: (address, int(size)) for name, address, size in map(str.split, lines)}


def marks(source, call):
    """The comment on the line of the call's innermost frame in the guest."""
    frame = next(frame for frame in call["stack"][1:] if (frame["file"] or "").endswith(source))
    line = (GUESTS / "heap" / source).read_text().splitlines()[frame["line"] - 1]
    return line.partition("// ")[2].split(", ")


def check_ledger(trace, source, ledger, *options):
    freed = re.findall(r"frees (\w+)", (GUESTS / "heap" / source).read_text())
    live = footfall_json("heap", trace, "--blocks", *options)["blocks"]
    for name, (address, size) in ledger.items():
        blocks = live
        if name in freed:
            blocks = footfall_json("heap", trace, address, *options)["blocks"]
        [block] = [b for b in blocks if (b["address"], b["size"]) == (address, size)]
        assert name in marks(source, block["allocated"])
        assert name not in freed or f"frees {name}" in marks(source, block["freed"])


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    trace = tmp_path_factory.mktemp("heap") / "family.trace"
    return trace, record_ledger(trace, guest("heap/family.c"))


def musl(tmp_path, *flags):
    run("musl-gcc", "-O2", "-g", GUESTS / "heap/family.c", *flags, "-o", tmp_path / "family")
    return tmp_path / "family"


def linked(*libraries):
    return ("-Wl,--no-as-needed", *libraries)


BUILDS = {
    "glibc": (),
    "glibc-O0": ("-O0",),
    "glibc-static": STATIC,
    "jemalloc": linked("-ljemalloc", "-DJEMALLOC"),
    "jemalloc-static": (*STATIC, "-ljemalloc", "-lm"),
    "tcmalloc": linked("-ltcmalloc_minimal"),
    "tcmalloc-static": (*STATIC, "-ltcmalloc_minimal", "-lstdc++", "-lm"),
    "mimalloc": linked("-lmimalloc", "-DMIMALLOC"),
}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("source", ["family.c", "operators.cpp"])
def test_blocks_are_those_that_the_program_got(trace, source, build):
    ledger = record_ledger(trace, guest(f"heap/{source}", *BUILDS[build]))
    ledger.pop("in_child", None)
    check_ledger(trace, source, ledger)


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musl(trace, tmp_path, flags):
    ledger = record_ledger(trace, musl(tmp_path, *flags))
    del ledger["in_child"]
    check_ledger(trace, "family.c", ledger)


def end_at_loader(member):
    """The loader's own start has no unwind table, so a stack is cut there."""
    names = [frame["function"] for frame in member.get("stack", [])]
    if "_dl_init" in names:
        del member["stack"][names.index("_dl_init"):]
        member.pop("stack_is_cut", None)
    return member


@pytest.mark.parametrize("source", ["family.c", "operators.cpp"])
def test_a_recording_answers_as_its_expansion(trace, tmp_path, source):
    """One unwinds in the replayer, and the other follows every call."""
    record(trace, guest(f"heap/{source}"), level="replay")
    footfall("expand", trace, "--level", "full", "-o", tmp_path / "full.trace")
    for options in [(), ("--blocks",)]:
        unwound, followed = (
            json.loads(footfall("heap", path, "--json", *options).stdout, object_hook=end_at_loader)
            for path in (trace, tmp_path / "full.trace")
        )
        assert unwound == followed


def test_a_forked_child_inherits_blocks(family):
    trace, ledger = family
    child = ("--pid", info(trace)["images"][1]["pid"])
    check_ledger(trace, "family.c", {name: ledger[name] for name in ("plain", "in_child")}, *child)
    address = ledger["inherited"][0]
    assert footfall_json("heap", trace, address)["blocks"][-1]["freed"] is None
    blocks = footfall_json("heap", trace, address, *child)["blocks"]
    assert [block["freed"]["tid"] for block in blocks if block["size"] == 9000] == [child[1]]


def test_the_peak_and_a_position(family):
    trace, ledger = family
    answer = footfall_json("heap", trace, "--sort", "peak")
    assert answer["sites"][0]["peak"] == {"bytes": 5000000, "blocks": 1}
    for key in ("total", "peak", "live"):
        assert sum(site[key]["bytes"] for site in answer["sites"]) == answer[key]["bytes"]
    peak = answer["peak"]
    then = footfall_json("heap", trace, "--before", peak["position"], "--blocks")
    assert sum(block["size"] for block in then["blocks"]) == peak["bytes"] == then["live"]["bytes"]
    earlier = footfall_json("heap", trace, "--before", peak["position"] - 1)
    assert earlier["live"]["bytes"] == peak["bytes"] - 5000000


def test_text(family):
    trace, ledger = family
    assert "5,000,000 bytes in 1 block; 5,000,000 bytes at the peak, 0 live" in (
        footfall("heap", trace).stdout
    )
    text = footfall("heap", trace, hex(int(ledger["large"][0], 16) + 1000)).stdout
    assert text.startswith(f"freed block of 5,000,000 bytes at {ledger['large'][0]}, with")
    assert re.search(r"at offset 1,000\n allocated at .*malloc.* freed at .*free", text, re.S)


def test_an_allocator_of_the_users(trace, level):
    ledger = record_ledger(trace, guest("heap/pool.c"), level)
    check_ledger(trace, "pool.c", ledger, *POOL)
    sizes = {block["size"] for block in footfall_json("heap", trace, "--blocks", *POOL)["blocks"]}
    assert not sizes & {1 << 15, 1 << 16}


def test_a_stripped_static_program_needs_its_allocator_named(trace, tmp_path):
    program = guest("heap/pool.c", *STATIC)
    run("strip", program, "-o", tmp_path / "pool")
    ledger = record_ledger(trace, tmp_path / "pool")
    message = one_line(footfall("heap", trace, status=2).stderr)
    assert "found no allocator" in message and "--allocator" in message
    address = re.search(r"0*(\w+) t pool_get\n", run("nm", program).stdout)[1]
    named = f"pool+0x{address}=malloc(_,size)"
    blocks = footfall_json("heap", trace, "--blocks", "--allocator", named)["blocks"]
    assert {(block["address"], block["size"]) for block in blocks} == {
        ledger[name] for name in ("kept", "put", "swept")
    }


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--allocator", "wrapper"], 2, "takes FUNCTION=LIKE"),
        (["--allocator", "wrapper=maloc"], 2, "malloc"),
        (["--allocator", "wraper=malloc"], 2, "'wrapper'"),
        (["--allocator", "wrapper=malloc(_,bytes)"], 2, "an argument is size"),
        (["--allocator", "wrapper=realloc(size)"], 2, "no argument is its pointer"),
        (["node"], 2, "not an address"),
        (["0x10"], 1, "no block"),
    ],
)
def test_bad_input(family, arguments, status, message):
    assert message in footfall("heap", family[0], *arguments, status=status).stderr


def test_too_low_a_level(trace):
    record(trace, guest("heap/pool.c"), level="memory")
    assert "--level full" in one_line(footfall("heap", trace, status=2).stderr)


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
def test_totals_equal_dhats(trace, tmp_path):
    command = ("sqlite3", "-init", "/dev/null", ":memory:", QUERY)
    out = tmp_path / "dhat.json"
    run("valgrind", "--tool=dhat", "--run-libc-freeres=no", f"--dhat-out-file={out}", *command)
    sites = json.loads(out.read_text())["pps"]
    record(trace, *command, level="replay")
    answer = footfall_json("heap", trace)
    for ours, theirs in {"total": "tb", "peak": "gb", "live": "eb"}.items():
        assert answer[ours]["bytes"] == sum(site[theirs] for site in sites)
        assert answer[ours]["blocks"] == sum(site[f"{theirs}k"] for site in sites)
