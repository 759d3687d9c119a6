"""The call-stack model, through `calls` and `profile`: exact counts, and the forms of output."""
import collections
import json
import re
import xml.etree.ElementTree as xml

import pytest
from call_support import HOSTILE, SHOWN, edges_of, position_of, profile_of, record_hostile
from support import GUESTS, dump, footfall, footfall_json, guest, info, one_line, record, run

SIGNAL_CALLS = """signals handle 2, signals leaf 3, signals catcher 3, catcher descend 3,
    descend descend 30, descend raise_second 3, [signal] handler 6, handler after 6,
    handler escape 3, catcher after 3"""
# Every call between the program's own functions, apart from main's.
CASES = {
    "tail": """tail ping 3, ping pong 600000, pong ping 600000, tail through_pointer 4,
        through_pointer leaf 4""",
    "stubs": "stubs tail_to_library 6, stubs chosen 7",
    "cold": "cold split 12, split rare 6, split leaf 12",
    "fall": "fall first_half 3, first_half second_half 3, second_half leaf 3, fall after 1",
    "moved": "moved leaf 3",
    "recursion": "recursion descend 1, descend descend 200000, descend leaf 1, recursion after 1",
    "jumps": """jumps catcher 5, catcher descend 5, descend descend 50, descend escape 5,
        catcher after 5""",
    "signals": SIGNAL_CALLS,
    "alternate": f"alternate signals 1, {SIGNAL_CALLS}",
    "coroutines": """[coroutine] coroutine 3, coroutine descend 12, descend descend 24,
        descend yield 12, yield leaf 12, coroutine after 12, coroutines leaf 15""",
    "threads": "worker leaf 400000",
    "forks": """forks descend 1, descend descend 3, descend split_process 1, split_process leaf 2,
        forks after 2""",
}
SMALL = {("main", "middle"): 3, ("middle", "fill"): 15, ("middle", "peek"): 3, ("main", "peek"): 1}


def parse(text):
    return {(a, b): int(count) for a, b, count in map(str.split, text.split(","))}


def among(edges, names):
    return {pair: count for pair, count in edges.items() if set(pair) <= set(names)}


def own_edges(trace, *arguments):
    source = (GUESTS / "calls/cases.c").read_text()
    names = re.findall(r"KEPT .*?(\w+)\(\w", source) + ["first_half", "second_half"]
    return among(edges_of(trace, *arguments), names + ["[signal]", "[coroutine]", "[unknown]"])


def record_case(trace, case, *compiler_flags, **options):
    record(trace, guest("calls/cases.c", *compiler_flags), case, level="flow", **options)


def inclusive(row):
    return row["inclusive"]["instructions"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    trace = tmp_path_factory.mktemp("small") / "small.trace"
    record(trace, guest("calls/small.c"))
    return trace


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    trace = tmp_path_factory.mktemp("jobs") / "jobs.trace"
    record(trace, guest("calls/jobs.c"), level="flow")
    return trace


# ---- The stack ----


@pytest.mark.parametrize("case", CASES)
def test_counts_are_exact(trace, case):
    record_case(trace, case)
    assert own_edges(trace) == parse(CASES[case])
    rows, total = profile_of(trace)
    assert sum(row["self"]["instructions"] for row in rows.values()) <= total["instructions"]
    assert total["instructions"] == info(trace)["instructions"]
    assert "[unknown]" not in rows and ("[coroutine]" in rows) == (case == "coroutines")
    assert inclusive(rows[case]) <= inclusive(rows["main"]) <= total["instructions"]
    assert not [name for name in rows if ".cold" in name or "@plt" in name]


@pytest.mark.parametrize("case", ["tail", "cold", "recursion", "jumps", "signals", "forks"])
def test_inclusive_cost_is_what_the_function_selects(trace, case):
    record_case(trace, case)
    assert inclusive(profile_of(trace)[0][case]) == (
        profile_of(trace, "--function", case)[1]["instructions"]
    )


def test_the_compiler_made_the_cold_part_that_is_tested():
    assert "split.cold" in run("nm", guest("calls/cases.c")).stdout


def test_a_stripped_cold_part_is_not_called(trace, tmp_path):
    program, stripped = guest("calls/cases.c"), tmp_path / "bare"
    run("strip", "-o", stripped, program)
    symbols = [line.split() for line in run("nm", "--defined-only", program).stdout.splitlines()]
    names = {name: f"bare+{int(address, 16):#x}" for address, _, name in symbols}
    record(trace, stripped, "cold", level="flow")
    edges = edges_of(trace)
    assert edges[names["cold"], names["split"]] == edges[names["split"], names["leaf"]] == 12
    assert edges[names["split.cold"], names["rare"]] == 6
    assert edges[names["split"], names["split.cold"]] == 0


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-Wl,-z,now",
        "-fno-plt",
        "-Wl,-z,ibtplt",
        "-static",
        "-fuse-ld=gold",
        "-fuse-ld=lld -Wl,-z,retpolineplt",
        "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now",
        "-fuse-ld=lld -Wl,-z,force-ibt",
        "-fuse-ld=lld -static",
        "-fuse-ld=mold",
        "-fuse-ld=mold -static",
        "-fno-plt -mindirect-branch=thunk -fcf-protection=none",
    ],
)
def test_edges_pass_through_stubs(trace, flags):
    record_case(trace, "stubs", *flags.split())
    edges = edges_of(trace)
    assert edges["stubs", "getppid"] == 5
    assert edges["tail_to_library", "random"] == 6
    assert edges["stubs", "chosen"] == 7
    assert sum(count for (_, callee), count in edges.items() if callee == "compare") == 1


def test_signals_that_arrive_anywhere_lose_no_call(trace):
    record_case(trace, "timer")
    signals = info(trace)["signals"]
    assert signals > 0
    assert own_edges(trace) == parse(
        f"""timer handle 1, timer through_pointer 1000000, through_pointer leaf 1000000,
        timer chosen 1000000, [signal] handler {signals}, handler after {signals}"""
    )


def test_exceptions(trace):
    record(trace, guest("calls/throws.cpp"), level="flow")
    descend, guard = "void box::descend<int>(int)", "box::Guard<int, 2>::~Guard()"
    assert among(edges_of(trace), ["main", "catcher()", "after()", descend, guard]) == {
        ("main", "catcher()"): 5,
        ("catcher()", descend): 5,
        (descend, descend): 15,
        (descend, guard): 20,
        ("catcher()", "after()"): 10,
    }
    assert "[unknown]" not in profile_of(trace)[0]


def test_a_selection_knows_its_callers(small):
    window = ["--from", position_of(small, "fill") + 10, "--count", 1000]
    rows, total = profile_of(small, *window)
    assert edges_of(small, *window) == {}
    assert total["instructions"] == inclusive(rows["main"]) == inclusive(rows["middle"]) == 1000


def test_a_recording_that_begins_in_mid_call_finds_its_callers(small, trace):
    start = position_of(small, "fill") + 1000
    record(trace, guest("calls/small.c"), flags=["--skip", start, "--length", "300k"])
    graph = footfall_json("calls", trace)
    found = {(edge["caller"], edge["callee"]) for edge in graph["uncounted_edges"]}
    assert found == {("[unknown]", "main")}
    assert edges_of(trace)["main", "middle"] == 1
    rows, total = profile_of(trace)
    assert inclusive(rows["main"]) == total["instructions"] == 300_000
    assert inclusive(rows["middle"]) == 300_000 - rows["main"]["self"]["instructions"]


def test_a_function_region_has_unknown_callers(trace):
    record(trace, guest("calls/small.c"), flags=["--function", "middle"])
    assert edges_of(trace) == parse("[unknown] middle 3, middle fill 15, middle peek 3")


def test_a_module_region_keeps_the_stack_across_its_gaps(trace):
    record_case(trace, "stubs", flags=["--module", "cases"])
    edges = own_edges(trace)
    assert among(edges, ["stubs", "tail_to_library", "chosen"]) == parse(CASES["stubs"])
    assert edges["[unknown]", "compare"] == 1


def test_a_flight_recording_ends_in_known_calls(trace):
    record_case(trace, "tail", flags=["--last", "1M"])
    edges = edges_of(trace)
    assert edges["tail", "through_pointer"] == edges["through_pointer", "leaf"] == 4


def callgrind_calls(path):
    """The calls to each function of libsqlite3, by its name or address."""
    counts, module, callee_module, callee = collections.Counter(), "", None, None
    for line in path.read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            module = value
        elif key == "cob":
            callee_module = value
        elif key == "cfn":
            callee = value.partition("'")[0]
        elif key == "calls":
            if "libsqlite3" in (callee_module or module):
                counts[callee] += int(value.split()[0])
            callee_module = None
    return counts


def test_sqlite_agrees_with_callgrind(trace, tmp_path):
    query = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
        select i % 7, count(*), max(printf('%d', i * i)) from n group by 1 order by 3"""
    command = ["sqlite3", "-init", "/dev/null", ":memory:", query]
    output = tmp_path / "callgrind.out"
    options = [f"--callgrind-out-file={output}", "--compress-strings=no"]
    run("valgrind", "--tool=callgrind", *options, *command)
    record(trace, *command, level="flow")
    rows, _ = profile_of(trace)
    named = [pair for pair in callgrind_calls(output).most_common() if pair[0][:2] != "0x"][:20]
    assert len(named) == 20
    assert [(name, rows[name]["calls"]) for name, _ in named] == named


# ---- profile ----


def test_functions_add_up_and_match_the_dump(small):
    profile, facts = footfall_json("profile", small), info(small)
    for key in ("instructions", "loads", "stores", "modifies"):
        assert sum(row["self"][key] for row in profile["functions"]) == facts[key]
    rows, _ = profile_of(small)
    events = dump(small, "--function", "peek")
    assert rows["peek"]["self"] == {
        "instructions": sum(event["event"] == "instr" for event in events),
        "loads": sum(event.get("op") == "load" for event in events),
        "stores": 0,
        "modifies": 0,
    }
    assert rows["fill"]["self"]["stores"] == 15 * 6400
    assert rows["middle"]["inclusive"]["stores"] == 15 * 6400 + rows["middle"]["self"]["stores"]


def test_modules_and_lines(small):
    rows, total = profile_of(small)
    modules = footfall_json("profile", small, "--by", "module")["modules"]
    assert modules[0]["module"] == "small"
    assert sum(row["self"]["instructions"] for row in modules) == total["instructions"]
    functions = footfall_json("profile", small)["functions"]
    start = next(row for row in functions if (row["name"], row["module"]) == ("_start", "small"))
    assert inclusive(modules[0]) == inclusive(start)

    source = (GUESTS / "calls/small.c").read_text().splitlines()
    lines = footfall_json("profile", small, "--by", "line")["lines"]
    assert sum(row["self"]["instructions"] for row in lines) == total["instructions"]
    own = [row for row in lines if (row["file"] or "").endswith("small.c")]
    store, call = (
        next(row for row in own if remark in source[row["line"] - 1])
        for remark in ("hot store", "hot call")
    )
    assert store["self"]["stores"] == 15 * 6400
    assert call["calls"] == 15
    assert inclusive(call) == inclusive(rows["fill"]) + call["self"]["instructions"]


def test_the_table_sorts_and_says_what_it_left_out(small):
    lines = footfall("profile", small, "--sort", "stores", "--limit", 1).stdout.splitlines()
    assert lines[-2].split()[-3:] == ["96,000", "fill", "(small)"]
    assert re.fullmatch(r"and \d+ more; see --limit and --all", lines[-1])


def test_a_flow_trace_has_no_accesses_to_sort_by(trace):
    record_case(trace, "cold")
    assert "loads" not in profile_of(trace)[1]
    message = footfall("profile", trace, "--sort", "loads", status=2).stderr
    assert "--level memory" in one_line(message)


# ---- Trees and pictures ----


def read_dot(text):
    """Nodes by name and edge labels by (caller, callee), as Graphviz reads them."""
    graph = json.loads(run("dot", "-Tdot_json", input=text).stdout)
    nodes = graph["objects"]
    labels = {
        (nodes[edge["tail"]]["name"], nodes[edge["head"]]["name"]): edge.get("label")
        for edge in graph["edges"]
    }
    return {node["name"]: node for node in nodes}, labels


def test_dot_is_drawn_as_pvtrace_does(small):
    nodes, labels = read_dot(footfall("calls", small, "--format", "dot", "--all").stdout)
    assert (nodes["middle"]["shape"], nodes["fill"]["shape"]) == ("rectangle", "ellipse")
    assert {pair: labels[pair] for pair in SMALL} == {
        pair: f"{count} calls" for pair, count in SMALL.items()
    }
    graph = footfall_json("calls", small)
    assert len(nodes) == len(graph["functions"])
    assert len(labels) == len(graph["edges"]) + len(graph["uncounted_edges"])


def test_pruning_says_what_it_left_out(small):
    total = len(footfall_json("calls", small)["functions"])
    dot = footfall("calls", small, "--format", "dot").stdout
    nodes, _ = read_dot(dot)
    assert len(nodes) == 20 and {"main", "fill"} <= set(nodes)
    assert f"Left out: {total - 20} of {total} functions" in dot
    assert f"Left out: {total - 40} of {total} functions" in footfall("calls", small).stdout


@pytest.mark.parametrize("limit", range(3, 12))
def test_pruning_joins_only_functions_that_shared_a_stack(jobs, limit):
    _, edges = read_dot(footfall("calls", jobs, "--format", "dot", "--limit", limit).stdout)
    first_thread = {"_start", "__libc_start_main", "__libc_start_call_main", "main", "main_job"}
    assert {a for a, b in edges if b in ("thread_job", "worker")}.isdisjoint(first_thread)
    assert {a for a, b in edges if b == "main_job"}.isdisjoint({"worker", "start_thread", "clone3"})
    tree = footfall("calls", jobs, "--limit", limit).stdout
    assert not re.search(r"%    +(\.\.\. )?(clone3|__clone3)\n", tree)


def test_the_tree_lists_each_edge_once(small):
    lines = footfall("calls", small, "--all").stdout.splitlines()[1:]
    graph = footfall_json("calls", small)
    roots = 2  # the loader, and the program
    assert len(lines) == roots + len(graph["edges"]) + len(graph["uncounted_edges"])
    at = next(index for index, line in enumerate(lines) if line.endswith(" main"))
    words = [line.split() for line in lines[at + 1:at + 5]]
    assert [(line[0], line[2]) for line in words] == [
        ("3", "middle"), ("15", "fill"), ("3", "peek"), ("1", "peek")
    ]


def test_names_stay_text(trace, tmp_path):
    record_hostile(trace, tmp_path)
    assert edges_of(trace)[HOSTILE["middle"], HOSTILE["fill"]] == 15
    for command in (["calls", "--all"], ["profile", "--all"], ["profile", "--all", "--by", "line"]):
        text = footfall(*command, trace).stdout
        assert all(name in text for name in SHOWN.values())
        assert all(line.isprintable() for line in text.split("\n"))
    picture = tmp_path / "calls.svg"
    footfall("calls", trace, "--function", "main", "-o", picture)
    texts = [element.text for element in xml.parse(picture).iterfind(".//{*}text")]
    assert {SHOWN["fill"], SHOWN["peek"], SHOWN["middle"][:32] + "…"} <= set(texts)


def test_svg_without_graphviz_names_it_and_writes_nothing(small, tmp_path):
    result = footfall("calls", small, "-o", "a.svg", env={"PATH": ""}, cwd=tmp_path, status=2)
    assert "needs Graphviz" in one_line(result.stderr)
    assert not list(tmp_path.iterdir())


# ---- pvtrace's trace.txt ----


def instrumented(folder, *flags):
    program = guest("calls/small.c", "-finstrument-functions", *flags)
    run(program, cwd=folder)
    return folder / "trace.txt", program


@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie"]])
@pytest.mark.parametrize(
    "resave",
    [
        str,
        str.upper,
        str.lower,
        str.rstrip,
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
    ],
)
def test_pvtrace_files_as_users_save_them(tmp_path, flags, resave):
    path, program = instrumented(tmp_path, *flags)
    path.write_bytes(resave(path.read_text()).encode())
    assert edges_of(path, "--image", program) == SMALL


def test_a_picture_is_no_more_readable_than_its_pvtrace_file(tmp_path):
    path, program = instrumented(tmp_path, "-no-pie")
    path.chmod(0o640)
    footfall("calls", path, "--image", program, "-o", tmp_path / "calls.dot", umask=0)
    assert (tmp_path / "calls.dot").stat().st_mode & 0o777 == 0o640


def test_pvtrace_has_no_limits(tmp_path):
    path, program = instrumented(tmp_path, "-no-pie")
    main = path.read_text().split()[0]
    others = [f"E{0x7F0000000000 + 16 * number:#x}" for number in range(1000)]
    path.write_text("\n".join([main] * 100_000 + others))
    edges = edges_of(path, "--image", program)
    assert edges["main", "main"] == 99_999 and len(edges) == 1001
    assert edges["main", "0x7f0000000000"] == 1


@pytest.mark.parametrize(
    "text, cause",
    [
        ("E0x401000\n\nE0x40zz\n", "line 3: 'E0x40zz'"),
        ("E0x401000\nX0x401010\n", "line 2: leaves 0x401010, which was not entered"),
        ("E0x10000000000000000\n", "line 1"),
        ("E0x401000\n\0\n", "line 2"),
        ("\n", "has no entries"),
        ("E0x1\nE0x2\n", "do not match the functions"),
    ],
)
def test_a_bad_pvtrace_file_is_refused_by_its_cause(tmp_path, text, cause):
    path = tmp_path / "trace.txt"
    path.write_text(text)
    result = footfall("calls", path, "--image", guest("calls/small.c"), status=2)
    assert cause in one_line(result.stderr) and not result.stdout


def test_a_pvtrace_file_needs_its_program(tmp_path):
    path, _ = instrumented(tmp_path, "-no-pie")
    assert "--image PROGRAM" in one_line(footfall("calls", path, status=2).stderr)
    assert "not an ELF" in one_line(footfall("calls", path, "--image", path, status=2).stderr)
