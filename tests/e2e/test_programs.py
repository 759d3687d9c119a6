"""The stress programs of programs/, at every level."""
import csv
import signal

import pytest
from support import LEVELS, ROOT, RUNS, footfall, info, program, record, run

ACCESS_COUNTS = ("loads", "stores", "modifies")


def each_row(folder, only=None):
    with open(ROOT / "programs" / folder / "expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t")
                if only is None or row["name"] in only]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["name"])


def status_of(row):
    status = row["status"]
    return int(status) if status.isdigit() else -signal.Signals[status]


@pytest.mark.parametrize("level", LEVELS)
@each_row("exact")
def test_exact(row, level, trace):
    expected = {key: int(row[key]) for key in ("instructions", "calls", "syscalls")}
    if level != "flow":
        expected.update({key: int(row[key]) for key in ACCESS_COUNTS})
    expected["complete"] = True
    for _ in RUNS:
        record(trace, program(f"exact/{row['name']}"), level=level, status=status_of(row))
        summary = info(trace)
        assert {key: summary[key] for key in expected} == expected
        footfall("verify", trace)


@pytest.mark.parametrize("level", LEVELS)
@each_row("transparent")
def test_transparent(row, level, trace):
    path = program(f"transparent/{row['name']}")
    native = run(path, status=status_of(row)).stdout
    assert "FAILED" not in native and native.count("\n") == int(row["lines"])
    for _ in RUNS:
        assert record(trace, path, level=level, status=status_of(row)).stdout == native
        footfall("verify", trace)
