"""`cache` counts as cachegrind does, and puts misses at their functions and lines."""
import collections
import json
import random

import pytest
from support import GUESTS, footfall, footfall_json, guest, info, one_line, program, record, run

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


def test_text_has_totals_functions_lines_and_curve(matrix):
    text = footfall("cache", matrix, "--limit", 1, "--curve").stdout
    assert f"{footfall_json('cache', matrix)['D1']['misses']:,}" in text
    assert "matrix.c:20 in by_columns" in text and "by_rows" not in text and "64.0 MiB" in text
    assert "by_rows" in footfall("cache", matrix, "--limit", 1, "--sort", "ll").stdout


def test_sizes_take_suffixes(patterns):
    typed = footfall_json("cache", patterns, "--D1", "32K, 8, 64", "--LL=8MiB,16,64")
    assert typed == footfall_json("cache", patterns)


@pytest.mark.parametrize(
    "shape, cause",
    [
        ("big", "SIZE,WAYS,LINE"),
        ("32768,8", "SIZE,WAYS,LINE"),
        ("32768,-8,64", "SIZE,WAYS,LINE"),
        ("0,8,64", "sets"),
        ("30000,8,64", "sets"),
        ("32768,0,64", "ways"),
        ("32768,8,48", "line size"),
        ("1024G,8,64", "at most"),
    ],
)
def test_a_bad_shape_is_named(patterns, shape, cause):
    message = one_line(footfall("cache", patterns, f"--D1={shape}", status=2).stderr)
    assert f"--D1={shape}:" in message and cause in message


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
