"""`cache` counts as cachegrind does, and puts misses at their functions, lines and data."""
import collections
import json
import random

import pytest
from support import (
    GUESTS,
    dump,
    footfall,
    footfall_json,
    guest,
    info,
    one_line,
    program,
    record,
    run,
)

DEFAULTS = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
CELLS = 512 * 512  # of matrix.c


def cachegrind(folder, shapes, *command):
    """Its totals, by event name."""
    output = folder / "cachegrind.out"
    options = ["--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={output}"]
    run("valgrind", *options, *shapes, *command, env={"LC_ALL": "C"}, text=False)
    fields = dict(line.split(":", 1) for line in output.open() if line.startswith(("ev", "sum")))
    return dict(zip(fields["events"].split(), map(int, fields["summary"].split())))


@pytest.fixture(scope="module")
def patterns(tmp_path_factory):
    trace = tmp_path_factory.mktemp("cache") / "patterns.trace"
    record(trace, guest("cache_patterns.S"))
    return trace


@pytest.fixture(scope="module")
def matrix(tmp_path_factory):
    trace = tmp_path_factory.mktemp("cache") / "matrix.trace"
    record(trace, guest("matrix.c"))
    return trace


@pytest.mark.parametrize(
    "shapes",
    [
        DEFAULTS,
        ["--I1=4096,1,32", "--D1=8192,2,32", "--LL=65536,4,64"],
        ["--I1=16384,4,128", "--D1=49152,12,64", "--LL=131072,2,128"],
    ],
)
def test_every_count_equals_cachegrinds(patterns, tmp_path, shapes):
    expected = cachegrind(tmp_path, shapes, guest("cache_patterns.S"))
    assert footfall_json("cache", patterns, *shapes)["events"] == expected


def test_the_l2_and_the_tlb_are_caches_like_cachegrinds(patterns, tmp_path):
    result = footfall_json("cache", patterns, "--L2=64k,4,64", "--DTLB=16,4,4k")
    ours, program = result["events"], guest("cache_patterns.S")
    as_last = cachegrind(tmp_path, [*DEFAULTS[:2], "--LL=65536,4,64"], program)
    as_first = cachegrind(tmp_path, [DEFAULTS[0], "--D1=65536,4,4096", DEFAULTS[2]], program)
    for name, theirs in {"I2mr": "ILmr", "D2mr": "DLmr", "D2mw": "DLmw"}.items():
        assert ours[name] == as_last[theirs]
    assert (ours["DTmr"], ours["DTmw"]) == (as_first["D1mr"], as_first["D1mw"])
    assert result["LL"]["accesses"] == result["L2"]["misses"] > result["LL"]["misses"]


def test_mispredictions_equal_cachegrinds(trace, tmp_path):
    program = guest("branch_patterns.S")
    record(trace, program)
    result = footfall_json("cache", trace, "--branches")
    assert result["events"] == cachegrind(tmp_path, [*DEFAULTS, "--branch-sim=yes"], program)
    assert result["functions"][0]["Bim"] == result["events"]["Bim"] > 0


@pytest.mark.parametrize("sets, ways", [(1, 64), (7, 3), (96, 8), (100, 12)])
def test_any_number_of_sets(patterns, sets, ways):
    """Cachegrind has only powers of two, so a plain model stands in."""
    held, misses = collections.defaultdict(list), 0
    for row in dump(patterns, "--count", 10000):
        if row["event"] == "mem":
            start, missed = int(row["address"], 16), False
            for line in range(start // 64, (start + row["size"] - 1) // 64 + 1):
                lines = held[line % sets]
                missed |= line not in lines
                lines[:] = [line, *(other for other in lines if other != line)][:ways]
            misses += missed
    result, doubled = (
        footfall_json("cache", patterns, f"--D1={size},{ways},64", "--count", 10000)
        for size in (sets * ways * 64, sets * ways * 128)
    )
    assert result["D1"]["misses"] == misses
    assert result["curve"][1]["misses"] == doubled["D1"]["misses"]


def test_each_point_of_the_curve_is_a_simulation_of_that_size(patterns):
    curve = footfall_json("cache", patterns, "--D1=4k,8,64")["curve"]
    assert [point["size"] for point in curve] == [4096 << shift for shift in range(15)]
    assert curve[0]["misses"] > curve[3]["misses"] > curve[-1]["misses"]
    for point in curve:
        alone = footfall_json("cache", patterns, f"--D1={point['size']},8,64")["D1"]
        assert point["misses"] == alone["misses"]
        assert point["miss_ratio"] == pytest.approx(alone["misses"] / alone["accesses"])


@pytest.mark.parametrize(
    "command",
    [["gzip", "-6", "-c"], ["xz", "-1", "-T1", "-c"], ["sort", "--parallel=1", "-S", "64M"]],
    ids=lambda command: command[0],
)
def test_data_misses_of_real_programs_are_near_cachegrinds(trace, tmp_path, command):
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    text = tmp_path / "words.txt"
    text.write_text("\n".join(chance.choices(words, k=60_000)))
    record(trace, *command, text, env={"LC_ALL": "C"}, text=False)
    expected = cachegrind(tmp_path, DEFAULTS, *command, text)
    misses = footfall_json("cache", trace)["D1"]["misses"]
    assert misses == pytest.approx(expected["D1mr"] + expected["D1mw"], rel=0.02)


def test_shares_on_several_cores_count_as_one_walk_does(trace):
    record(trace, "sh", "-c", "seq 40000 | sort -r | gzip", text=False, env={"LC_ALL": "C"})
    assert info(trace)["instructions"] > 20_000_000
    options = ["--D1=96k,12,64", "--L2=256k,4,128", "--DTLB=64,4,4k", "--by", "function"]
    shared = footfall_json("cache", trace, *options)
    assert shared == footfall_json("cache", trace, *options, "--warm")  # which is never shared


def test_misses_belong_to_their_functions_and_lines(matrix):
    result = footfall_json("cache", matrix)
    first, second = result["functions"][:2]
    assert (first["function"], second["function"]) == ("by_columns", "by_rows")
    assert first["Dr"] == second["Dr"] == CELLS + 1  # and the return address
    assert second["D1mr"] == CELLS // 16 + 1
    worst = result["lines"][0]
    source = (GUESTS / "matrix.c").read_text().splitlines()
    assert worst["file"].endswith("matrix.c") and "the worst line" in source[worst["line"] - 1]
    assert (worst["Dr"], worst["D1mr"], worst["DLmr"]) == (CELLS, CELLS, 0)
    for name, total in result["events"].items():
        assert sum(row[name] for row in result["functions"]) == total


@pytest.mark.parametrize("level", ["memory", "full"])
@pytest.mark.parametrize("name", ["rep_string", "gather_mask", "fault_mid_block", "rmw_atomics"])
def test_every_instruction_and_access_counts_once(trace, name, level):
    record(trace, program(f"exact/{name}"), level=level, status=None)
    result, counts = footfall_json("cache", trace), info(trace)
    assert result["I1"]["accesses"] == counts["instructions"]
    assert result["events"]["Dr"] == counts["loads"] + counts["modifies"]
    assert result["events"]["Dw"] == counts["stores"]
    assert result["LL"]["accesses"] == result["I1"]["misses"] + result["D1"]["misses"]


def test_the_caches_see_only_the_selection(matrix):
    result = footfall_json("cache", matrix, "--function", "by_columns")
    assert [row["function"] for row in result["functions"]] == ["by_columns"]
    assert result["events"]["DLmr"] == CELLS // 16 + 1  # by_rows has not warmed them
    window = footfall_json("cache", matrix, "--from", 1001, "--count", 777)
    assert window["I1"]["accesses"] == 777


def test_warm_caches_have_seen_what_is_not_counted(matrix):
    def misses(*options):
        return footfall_json("cache", matrix, *options)["LL"]["misses"]

    middle = info(matrix)["instructions"] * 3 // 4
    assert misses("--count", middle) + misses("--from", middle, "--warm") == misses()
    assert misses("--from", middle, "--warm") < misses("--from", middle, "--warm=50k")
    assert misses("--from", middle, "--warm=50k") < misses("--from", middle)
    assert misses("--function", "by_columns", "--warm") <= 2  # its own code


@pytest.fixture(scope="module")
def hot_data(tmp_path_factory):
    traces = {}
    for level in ("memory", "full", "replay"):
        traces[level] = tmp_path_factory.mktemp("cache") / f"{level}.trace"
        record(traces[level], guest("hot_data.c"), level=level)
    return traces


@pytest.mark.parametrize("level", ["memory", "full", "replay"])
def test_the_hot_structure_is_named_first_and_data_sums_to_the_totals(hot_data, level):
    result = footfall_json("cache", hot_data[level], "--by", "data", "--DTLB=64,4,4k")
    first = result["data"][0]
    assert (first["name"], first["kind"]) == ("table", "variable")
    fields = [(field["name"], field["misses"]) for field in first["fields"]]
    assert fields == [("table[].stats[].hits", 40 * 4096), ("table[].key", 4096)]
    assert sum(row["misses"] for row in result["data"]) == result["D1"]["misses"]
    for name, total in result["events"].items():
        assert "m" not in name or sum(row[name] for row in result["data"]) == total


@pytest.mark.parametrize("level", ["full", "replay"])
def test_heap_misses_go_to_the_stack_that_allocated_at_the_time(hot_data, level):
    rows = footfall_json("cache", hot_data[level], "--by", "data")["data"]
    by_maker = {row["allocated"][1]["function"]: row for row in rows if "allocated" in row}
    assert by_maker["make_list"] is rows[1] and rows[1]["fields"][0]["name"] == "+200"
    assert by_maker["make_list"]["misses"] == pytest.approx(40 * 3000, rel=0.05)
    assert by_maker["reuse"]["D1mw"] == pytest.approx(3000, rel=0.05)
    text = footfall("cache", hot_data[level], "--by", "data").stdout
    assert "  table[].stats[].hits\n" in text
    assert " malloc < make_list (hot_data.c:27) < main (hot_data.c:47)\n" in text


def test_level_memory_says_that_it_cannot_tell_heap_blocks_apart(hot_data):
    result = footfall("cache", hot_data["memory"], "--by", "data", "--json")
    assert json.loads(result.stdout)["data"][1]["name"] == "[heap]"
    assert "--level replay" in one_line(result.stderr)


def test_the_curve_comes_only_when_it_is_asked_for(matrix):
    assert "D1 SIZE" not in footfall("cache", matrix).stdout
    assert "curve" not in footfall_json("cache", matrix, "--no-curve")


def test_text_has_totals_functions_lines_and_curve(matrix):
    text = footfall("cache", matrix, "--limit", 1, "--curve").stdout
    assert f"{footfall_json('cache', matrix)['D1']['misses']:,}" in text
    assert "matrix.c:20 in by_columns" in text and "by_rows" not in text and "64.0 MiB" in text
    assert "by_rows" in footfall("cache", matrix, "--limit", 1, "--sort", "ll").stdout


def test_sizes_take_suffixes(patterns):
    typed = footfall_json("cache", patterns, "--D1", "32K, 8, 64", "--LL=8MiB,16,64")
    assert typed == footfall_json("cache", patterns)


@pytest.mark.parametrize("shape", ["big", "32768,8", "32768,-8,64"])
def test_a_malformed_shape_is_named(patterns, shape):
    message = one_line(footfall("cache", patterns, f"--D1={shape}", status=2).stderr)
    assert f"--D1={shape}:" in message and "SIZE,WAYS,LINE" in message


@pytest.mark.parametrize(
    "shape, cause, nearest",
    [
        ("--D1=0,8,64", "sets", "--D1=512,8,64"),
        ("--D1=30000,8,64", "sets", "--D1=30208,8,64"),
        ("--I1=32768,0,64", "ways", "--I1=32768,1,64"),
        ("--L2=32768,8,40", "line size", "--L2=32768,8,32"),
        ("--LL=1024G,8,64k", "at most", "--LL=4294967296,8,65536"),
        ("--DTLB=65,4,4k", "sets", "--DTLB=64,4,4096"),
        ("--DTLB=64,4,4000", "page size", "--DTLB=64,4,4096"),
    ],
)
def test_a_shape_that_cannot_exist_is_refused_with_the_nearest(patterns, shape, cause, nearest):
    message = one_line(footfall("cache", patterns, shape, status=2).stderr)
    assert f"{shape}:" in message and cause in message and message.endswith(f" {nearest}")
    footfall("cache", patterns, nearest, "--count", 1000)


def test_sorting_needs_its_cache(patterns):
    assert "--L2" in one_line(footfall("cache", patterns, "--sort", "L2", status=2).stderr)


def test_a_flow_trace_is_refused(trace):
    record(trace, program("exact/loop"), level="flow", status=None)
    assert "--level memory" in one_line(footfall("cache", trace, status=2).stderr)


def report_part(trace, folder, key):
    """The data behind a chart of the report."""
    page = folder / "report.html"
    footfall("report", trace, "-o", page)
    text = page.read_text()
    return json.JSONDecoder().raw_decode(text, text.index(f'"{key}":{{') + len(key) + 3)[0]


def test_the_reports_curve_is_that_of_cache(matrix, tmp_path):
    points = report_part(matrix, tmp_path, "curve")["points"]
    curve = footfall_json("cache", matrix)["curve"]
    assert [(each["size"], each["misses"]) for each in points] == [
        (each["size"], each["misses"]) for each in curve
    ]


def test_the_heat_map_has_every_access_in_a_labelled_row(matrix, tmp_path):
    rows = report_part(matrix, tmp_path, "heat")["rows"]
    starts = [int(row["start"], 16) for row in rows]
    assert len(rows) <= 128 and starts == sorted(set(starts))
    totals = collections.Counter()
    for row in rows:
        totals[row["label"]] += sum(row["counts"])
    assert sum(totals.values()) == footfall_json("cache", matrix)["D1"]["accesses"]
    assert totals["matrix"] == pytest.approx(2 * CELLS, rel=0.01)
    assert totals["stack"] and totals["libc.so.6"]
    # Reading along the rows sweeps upwards through the matrix once.
    inside = [row["counts"] for row in rows if row["label"] == "matrix"][2:]
    firsts = [next(column for column, count in enumerate(row) if count) for row in inside]
    assert firsts == sorted(firsts) and firsts[-1] - firsts[0] > 64
