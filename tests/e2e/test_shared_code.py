"""Code is stored once, and yet each process has its own addresses."""
import re
import shutil
import struct
import sys
from collections import Counter

import pytest
from support import BUILD, FOOTFALL, LEVELS, STATIC, dump, footfall, guest, info, record, run

UNSHARED = BUILD / "tests" / "bin" / "footfall-unshared"
CODE, LINKS = 7, 8
MB = 1 << 20
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)"""


def loop(command, rounds):
    return "sh", "-c", f"i=0; while [ $i -lt {rounds} ]; do {command}; i=$((i + 1)); done"


def stored_counts(trace):
    """The blocks and the links in the file, by the counts that begin their records' heads."""
    data, offset, counts = trace.read_bytes(), 12, Counter()
    while offset < len(data):
        kind, head_size, body_size = struct.unpack_from("<3I", data, offset + 4)
        offset += 24
        if kind in (CODE, LINKS):
            digits = data[offset:offset + head_size]
            counts[kind] += sum((digit & 127) << 7 * place for place, digit in enumerate(digits))
        offset += head_size + body_size
    return counts


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("command", ["/bin/true", "(echo $i)"], ids=["exec", "fork"])
def test_more_runs_store_no_more_code(command, level, trace):
    record(trace, *loop(command, 2), level=level)
    few = stored_counts(trace)
    record(trace, *loop(command, 9), level=level)
    many = stored_counts(trace)
    assert 1000 < many[CODE] < few[CODE] + 100
    assert 1000 < many[LINKS] < few[LINKS] + 100
    footfall("verify", trace)


def test_addresses_stay_random(trace):
    output = record(trace, *loop("grep -m1 libc.so /proc/self/maps", 3), level="flow").stdout
    native = run(*loop("grep -m1 libc.so /proc/self/maps", 3)).stdout
    assert len(set(output.splitlines())) == len(set(native.splitlines()))


@pytest.mark.parametrize("level", ["memory", "full"])
def test_one_library_at_many_addresses(level, trace):
    command = f"{guest('shared_code/loads.c')} {guest('shared_code/plugin.c')}"
    output = record(trace, *loop(command, 2), level=level).stdout
    printed = [line.split() for line in output.splitlines()]
    assert len({function for _, function, _ in printed}) >= 5

    seen, function = [], None
    for step in dump(trace, "--module", "plugin"):
        if step["event"] == "instr":
            function = step["function"]
            if (function, step["offset"]) == ("use", 0):
                seen.append([str(step["pid"]), step["address"]])
        elif step["event"] == "mem" and function == "use" and step["op"] == "store":
            seen[-1].append(step["address"])
    assert seen == printed


@pytest.mark.parametrize("linking", [(), STATIC], ids=["pie", "static"])
def test_a_translation_is_not_reused_for_other_bytes(linking, trace):
    path = guest("shared_code/patches.c", *linking)
    script = f'for n in "" "" "" "" 2 2 2 2 3 ""; do {path} $n; done'
    assert record(trace, "sh", "-c", script, level="flow").stdout.split() == list("1111222231")
    returned = [
        step["bytes"][2:4]
        for step in dump(trace, "--module", "patches", "--function", "answer")
        if step["event"] == "instr" and step["bytes"].startswith("b8")
    ]
    assert returned == [f"0{digit}" for digit in "1111222231"]


@pytest.mark.parametrize("flags", [(), ("--skip", "1G")], ids=["recording", "skipping"])
def test_reused_translations_take_faults(flags, trace):
    """The fourth run is the first to have its code from others."""
    command = loop(guest("transparent/fault_kinds.c"), 4)
    assert record(trace, *command, flags=flags).stdout == run(*command).stdout


def test_a_rewritten_file_is_new_code(trace, tmp_path):
    copy = tmp_path / "program"
    script = f"cp /bin/true {copy}; {copy}; echo $?; cp /bin/false {copy}; {copy}; echo $?"
    assert record(trace, "sh", "-c", script, level="flow").stdout == "0\n1\n"
    ids = [module["build_id"] for module in info(trace)["modules"] if module["path"] == str(copy)]
    assert len(set(ids)) == 2


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    trace = tmp_path_factory.mktemp("turns") / "trace"
    record(trace, guest("shared_code/turns.c"), level="full")
    return trace


FORMATS = re.findall(r"^  (\S+) +(?:flow|memory|full) ", footfall("export", "--help").stdout, re.M)
HITS = ["--pid", "LAST", "--at", "take_turn", "--collect", "turns"]
OPTIONS = {"gdb-ctf": HITS, "tfile": HITS}
QUESTIONS = [
    ["info", "--json"],
    ["dump"],
    ["calls"],
    ["profile", "--by", "line"],
    ["cache", "--json"],
    ["report", "-o", "out"],
    ["diff", "TRACE"],
    ["who", "turns", "--pid", "LAST"],
    ["origin", "turns", "--pid", "LAST", "--asm"],
    *(["export", "-o", "out", "--format", name, *OPTIONS.get(name, [])] for name in FORMATS),
]


def answer(program, question, trace, folder):
    folder.mkdir()
    values = {"LAST": info(trace)["images"][-1]["pid"], "TRACE": trace}
    arguments = [values.get(word, word) for word in question[1:]]
    printed = run(program, question[0], trace, *arguments, cwd=folder, text=False).stdout
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    shutil.rmtree(folder)
    if question[0] == "cache":  # rows that tie come in the order of their blocks' ids
        printed = sorted(re.findall(rb"{[^{}]*}", printed))
    return printed, files


@pytest.mark.parametrize("question", QUESTIONS, ids=" ".join)
def test_sharing_changes_no_answer(question, turns, tmp_path):
    shared, apart = (answer(one, question, turns, tmp_path / "in") for one in (FOOTFALL, UNSHARED))
    same = shared == apart  # too long for pytest to show
    assert same and any(shared)


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_execs(trace):
    """Blocks of its own for each process would take 0.2 MB an exec, or more."""
    peaks = []
    for rounds in 20, 120:
        record(trace, *loop("/bin/true", rounds), level="flow")
        command = [FOOTFALL, "profile", trace, "--by", "line"]
        peaks.append(int(run(sys.executable, "-c", PEAK, *command).stdout))
    assert peaks[1] < peaks[0] + 8 * MB
