"""The gdb-ctf and tfile exports, read by GDB."""
import re

import pytest
from debugging import frames, gdb_arguments, line_of, printed, record_tour
from support import dump, footfall, guest, one_line, record, run

FORMATS = ["gdb-ctf", "tfile"]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    trace = tmp_path_factory.mktemp("tour") / "tour.trace"
    record_tour(trace)
    return trace


def browse(tour, name, folder, options, *commands):
    path = folder / "my frames"
    footfall("export", tour, "--format", name, "-o", path, *options)
    script = path / ".load.gdb" if name == "gdb-ctf" else f"{path}.gdb"
    return run("gdb", "-x", script, *gdb_arguments(commands)).stdout


@pytest.mark.parametrize("name", FORMATS)
def test_a_frame_for_each_hit(tour, tmp_path, name):
    options = ["--at", "library_scale", "--collect", "total,*&library_calls"]
    commands = ["tfind 2", "bt", "print value", "print total", "print library_calls"]
    commands += ["print untouched", "info registers", "info tvariables", "up", "print weight"]
    output = browse(tour, name, tmp_path, options, *commands, "tfind", "print value", "tfind")
    assert printed(output) == ["3", "9", "2", "<unavailable>", "2.5", "4"]
    assert [name for name, _ in frames(output)][:3] == ["library_scale", "add", "main"]
    assert re.search(r"^rdi +0x3 ", output, re.M) and re.search("eflags .*<unavailable>", output)
    position = re.search(r"^\$position +0 +(\d+)", output, re.M)[1]
    instruction = dump(tour, "--from", position, "--count", 1)[0]["address"]
    assert re.search(rf"^rip +{instruction} ", output, re.M)
    assert "No trace frame found" in output


@pytest.mark.parametrize("name", FORMATS)
def test_a_frame_for_each_instruction_of_a_window(tour, tmp_path, name):
    window = ["--function", "add", "--count", 40]
    addresses = [e["address"] for e in dump(tour, *window) if e["event"] == "instr"]
    # In a tfile, GDB's search by address loses its place among frames of different sizes.
    find = f"tfind pc {addresses[5]}" if name == "gdb-ctf" else "tfind tracepoint 6"
    commands = [*["tfind", "print/x $pc"] * 40, "tfind start", find]
    output = browse(tour, name, tmp_path, window, *commands, "print $trace_frame")
    assert printed(output) == [*addresses, "5"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_source_line(tour, tmp_path, name):
    options = ["--at", f"tour.c:{line_of('tour.c', 'sum')}"]
    assert printed(browse(tour, name, tmp_path, options, "tfind 3", "print scaled")) == ["12"]


@pytest.mark.parametrize("name", FORMATS)
def test_vector_registers_and_flags(trace, tmp_path, name, level):
    record(trace, guest("export/vectors.S"), level=level)
    commands = ["tfind 0", "print $xmm15.v2_int64", "print $ymm15.v4_int64[3]", "print $eflags"]
    output = browse(trace, name, tmp_path, ["--at", "done"], *commands, "print $st0")
    low, *others = printed(output)
    assert low == "{1, 2}"
    assert ("eflags" in footfall("dump", tmp_path / "my frames").stdout) == (level == "replay")
    if level == "replay":
        assert others == ["4", "[ PF ZF IF ]", "1"]
    else:
        assert [value.strip("{}") for value in others] == ["<unavailable>"] * 3


def test_a_tfile_also_has_status(tour, tmp_path):
    assert "Collected 4 trace frames" in browse(tour, "tfile", tmp_path, ["--at", "add"], "tstatus")


@pytest.mark.parametrize(
    "options, words",
    [
        (["--at", "library_scal"], "did you mean 'library_scale'"),
        (["--at", "0x10"], "never reaches"),
        (["--at", "add", "--collect", "totl"], "did you mean 'total'"),
        (["--at", "add", "--stack", "1G"], "at most"),
    ],
)
def test_bad_options_leave_nothing(tour, tmp_path, options, words):
    result = footfall("export", tour, "-f", "tfile", "-o", tmp_path / "out", *options, status=2)
    assert words in one_line(result.stderr) and not list(tmp_path.iterdir())


def test_someone_elses_script_is_kept(tour, tmp_path):
    (tmp_path / "out.gdb").write_text("mine\n")
    footfall("export", tour, "-f", "tfile", "-o", tmp_path / "out", "--at", "add", status=2)
    assert (tmp_path / "out.gdb").read_text() == "mine\n"
