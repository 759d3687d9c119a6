"""The `ctf` format against both babeltraces, and what `export` does for every format."""
import collections
import os
import re
import resource
import shutil
import signal
import tempfile
import time

import pytest
from support import FOOTFALL, dump, footfall, guest, info, one_line, program, record, run, started


def export(trace, path, *arguments, **options):
    return footfall("export", trace, "--format", "ctf", "-o", path, *arguments, **options)


def event_names(text):
    return collections.Counter(re.findall(r"\) \S+ (\w+): \{", text))


def streams(directory):
    return sorted(set(os.listdir(directory)) - {"metadata"})


@pytest.mark.parametrize("reader", ["babeltrace", "babeltrace2"])
def test_readers_count_what_info_counts(tmp_path, trace, reader):
    record(trace, "ls", "/usr", env={"LC_ALL": "C"})
    export(trace, tmp_path / "ctf")
    result = run(reader, tmp_path / "ctf")
    counts, totals = event_names(result.stdout), info(trace)
    assert result.stderr == ""
    assert counts["instr"] == totals["instructions"]
    assert counts["mem"] == totals["loads"] + totals["stores"] + totals["modifies"]
    assert counts["syscall_entry"] == totals["syscalls"]
    assert re.search(r'name = "openat".* path = "/usr"', result.stdout)


def test_streams_merge_into_the_order_of_the_trace(tmp_path, trace):
    record(trace, guest("selection.c", "-static"))
    export(trace, tmp_path / "ctf")
    assert len(streams(tmp_path / "ctf")) == info(trace)["threads"] == 3
    text = run("babeltrace2", "--clock-cycles", tmp_path / "ctf").stdout
    found = re.findall(r"^\[(\d+)\].* (instr|mem): .*tid = (\d+) .*(?:pc|addr) = (\w+)", text, re.M)
    assert [(int(time), name, int(tid), int(at, 16)) for time, name, tid, at in found] == [
        (line["position"], line["event"], line["tid"], int(line["address"], 16))
        for line in dump(trace) if line["event"] in ("instr", "mem")]


@pytest.mark.parametrize("reader", ["babeltrace", "babeltrace2"])
def test_values_at_level_full(tmp_path, trace, reader):
    record(trace, guest("fall_through.S"), level="full")
    export(trace, tmp_path / "ctf")
    line = re.search(".*modify.*", run(reader, tmp_path / "ctf").stdout)[0]
    assert re.findall(r"\] = 0x(\w+)", line) == ["44", "33", "22", "11", "45", "33", "22", "11"]


def test_an_earlier_export_is_replaced_and_other_files_are_not(tmp_path, trace):
    record(trace, guest("selection.c", "-static"), level="flow")
    export(trace, tmp_path / "ctf")
    export(trace, f"{tmp_path}/ctf/", "--count", "100")
    assert event_names(run("babeltrace2", tmp_path / "ctf").stdout) == {"instr": 100}

    assert "other files" in one_line(export(trace, tmp_path, status=2).stderr)
    assert "trace itself" in one_line(export(trace, trace, status=2).stderr)
    assert "standard output" in one_line(export(trace, "-", status=2).stderr)
    assert sorted(os.listdir(tmp_path)) == ["ctf", trace.name]


def test_a_failed_write_leaves_nothing(tmp_path, trace):
    record(trace, program("exact/loop"), status=44)
    result = export(trace, tmp_path / "ctf", status=2,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert "File too large" in one_line(result.stderr)
    assert os.listdir(tmp_path) == [trace.name]


def test_an_interrupted_export_leaves_nothing(tmp_path, trace):
    record(trace, guest("spin_count.S", "-DROUNDS=500000"), level="flow")
    with started(FOOTFALL, "export", trace, "--format", "ctf", "-o", tmp_path / "ctf") as process:
        while process.poll() is None and not list(tmp_path.glob(".footfall-*/thread_*")):
            time.sleep(0.001)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert os.listdir(tmp_path) == [trace.name]


def test_an_export_too_large_for_the_disk_is_refused(trace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as small:
        rounds = shutil.disk_usage(small).total // 1000 + 10 ** 5
        record(trace, guest("spin_count.S", f"-DROUNDS={rounds}"), level="flow")
        for selection in [], ["--from", "1k"]:
            message = one_line(export(trace, f"{small}/ctf", *selection, status=2).stderr)
            assert "would take about" in message and "--from and --count" in message
        assert os.listdir(small) == []
        export(trace, f"{small}/ctf", "--from", "5M", "--count", "1k")
        assert event_names(run("babeltrace2", f"{small}/ctf").stdout) == {"instr": 1000}
