"""`annotate`: counts beside source and assembly, from sources as people save them."""
import os
import re

import pytest
from support import GUESTS, footfall, footfall_json, guest, one_line, record, run

SOURCE = """\
static volatile int cells[64];

// Größe
__attribute__((noinline)) void fill(void)
{
\tfor (int i = 0; i < 1000; i++)
\t\tcells[i % 64] = i;\t/* café */
}

int main(void)
{
\tfill();
}
"""
HOT_LINE, HOT_TEXT = 7, " " * 16 + "cells[i % 64] = i;      /* café */"


def annotate(trace, function, *options):
    return footfall_json("annotate", trace, "--function", function, *options)


def counts_by_line(annotation):
    return {row["line"]: row["instructions"] for row in annotation["lines"] if row["instructions"]}


def text_by_line(annotation):
    return {row["line"]: row["text"] for row in annotation["lines"]}


def build(folder, contents, *flags):
    """Returns the source and a trace of it."""
    source, trace = folder / "my file.c", folder / "fill.trace"
    source.write_bytes(contents)
    run("gcc", "-O1", "-g", *flags, source, "-o", folder / "fill")
    record(trace, folder / "fill", level="flow")
    return source, trace


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    trace = tmp_path_factory.mktemp("teams") / "teams.trace"
    record(trace, guest("calls/teams.c"))
    return trace


def test_counts_and_misses_are_those_of_profile_and_cache(teams):
    annotation = annotate(teams, "work_right", "--D1=16k,4,64")
    profiled = footfall_json("profile", teams, "--by", "line")["lines"]
    [hot] = [row for row in annotation["lines"] if "the right line" in row["text"]]
    [expected] = [
        row for row in profiled if (row["file"], row["line"]) == (hot["file"], hot["line"])
    ]
    assert hot["instructions"] == expected["self"]["instructions"]
    assert hot["reads"] == hot["writes"] == 20 * 4096 == hot["d1_misses"]
    simulated = footfall_json("cache", teams, "--D1=16k,4,64")["functions"]
    [row] = [row for row in simulated if row["function"] == "work_right"]
    total = annotation["total"]
    assert (total["instructions"], total["d1_misses"]) == (row["Ir"], row["D1mr"] + row["D1mw"])
    assert total["ll_misses"] == sum(line["ll_misses"] for line in annotation["lines"]) >= 4096

    lines = (GUESTS / "calls/teams.c").read_text().splitlines()
    assert all(row["text"] == lines[row["line"] - 1] for row in annotation["lines"])
    text = footfall("annotate", teams, "--function", "work_right").stdout
    assert re.search(rf"81,920 .* {hot['line']} +right_cells\[i % CELLS\]", text)


def test_assembly_is_that_of_objdump(teams):
    listing = run("objdump", "--disassemble=burrow", "--no-show-raw-insn", guest("calls/teams.c"))
    expected = dict(re.findall(r"^ +(\w+):\t(\w+)", listing.stdout, re.M))
    lines = annotate(teams, "burrow", "--asm")["lines"]
    assert all(row["text"].split()[0] == expected[row["address"][2:]] for row in lines)
    assert lines[0]["instructions"] == 61
    assert [row["instructions"] for row in lines if "<needle>" in row["text"]] == [1]


def test_inlined_code_is_listed_under_its_own_name(trace):
    record(trace, guest("calls/regress.c"), level="replay")
    host = annotate(trace, "checksum")
    assert {row["function"] for row in host["lines"]} == {"checksum", "churn", "scramble"}
    [call] = [row for row in host["lines"] if "churn(1000 *" in row["text"]]
    assert call["inlined"] > 0.99 * host["total"]["instructions"]

    rows = footfall_json("profile", trace, "--inline")["functions"]
    [churn] = [row for row in rows if row["name"] == "churn"]
    inlined = annotate(trace, "churn")
    assert inlined["total"]["instructions"] == churn["inclusive"]["instructions"]
    assert {row["function"] for row in inlined["lines"]} == {"churn", "scramble"}


@pytest.mark.parametrize(
    "contents",
    [
        SOURCE.encode(),
        SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
        SOURCE.replace("\n", "\r").encode(),
        SOURCE.rstrip().encode("latin-1"),
    ],
    ids=["plain", "CRLF and BOM", "CR", "Latin-1"],
)
def test_sources_as_people_save_them(tmp_path, contents):
    _, trace = build(tmp_path, contents)
    annotation = annotate(trace, "fill")
    assert text_by_line(annotation)[HOT_LINE] == HOT_TEXT and annotation["warnings"] == []
    assert counts_by_line(annotation)[HOT_LINE] >= 1000 and "reads" not in annotation["total"]


def test_a_source_that_changed_moved_or_went(tmp_path):
    source, trace = build(tmp_path, SOURCE.encode())
    counts = counts_by_line(annotate(trace, "fill"))

    def check(warning, text, *options):
        annotation = annotate(trace, "fill", *options)
        assert counts_by_line(annotation) == counts and text_by_line(annotation)[HOT_LINE] == text
        assert warning in "".join(annotation["warnings"])

    later = (source.stat().st_mtime + 100,) * 2
    os.utime(source, later)
    check("newer than the build", HOT_TEXT)
    source.write_text("/* A licence */\n\n\n" + SOURCE)
    os.utime(source, later)
    check("has changed since the build", None)
    source.unlink()
    check("No such file", None)
    result = footfall("annotate", trace, "--function", "fill")
    assert "--source-dir" in one_line(result.stderr)
    assert re.search(rf"{counts[HOT_LINE]:,} .*% +{HOT_LINE}\n", result.stdout)
    os.mkfifo(source)
    check("regular file", None)
    (tmp_path / "moved").mkdir()
    (tmp_path / "moved" / source.name).write_text(SOURCE)
    check("", HOT_TEXT, "--source-dir", tmp_path / "moved")


def test_code_without_lines_is_shown_as_assembly(tmp_path):
    _, trace = build(tmp_path, SOURCE.encode(), "-g0")
    result = footfall("annotate", trace, "--function", "fill")
    assert "ADDRESS" in result.stdout and "-g" in result.stderr


def test_functions_that_cannot_be_shown(teams):
    assert "--function NAME" in one_line(footfall("annotate", teams, status=2).stderr)
    mistyped = footfall("annotate", teams, "--function", "burow", status=2)
    assert "did you mean 'burrow'" in mistyped.stderr
    assert "did not run" in footfall("annotate", teams, "--function", "qsort", status=1).stderr
