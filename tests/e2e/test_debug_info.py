"""Where names and lines come from, and what is said when they cannot be had."""
import http.server
import os
import shutil
import threading

import pytest
from support import GUESTS, footfall, footfall_json, guest, info, record, run

SOURCE = (GUESTS / "calls/small.c").read_text().splitlines()
HOT_LINE = 1 + next(index for index, line in enumerate(SOURCE) if "hot store" in line)
BUILD_IDS = ["-Wl,--build-id", "-Wl,--build-id=none"]


@pytest.fixture
def program(tmp_path):
    return tmp_path / "small"


def build(program, *flags):
    shutil.copy(guest("calls/small.c", *flags), program)


def split_off(program, debug):
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)


def hottest_store(trace, **options):
    """The name and line of the top row of a profile, and the notes about the program."""
    arguments = ["profile", trace, "--by", "line", "--sort", "stores", "--module", "small"]
    notes = footfall(*arguments, **options).stderr.splitlines()
    row = footfall_json(*arguments, **options)["lines"][0]
    return row["name"], row["line"], [note for note in notes if "/small" in note]


@pytest.mark.parametrize("form", ["zlib", "zlib-gnu", "zstd"])
@pytest.mark.parametrize("is_separate", [False, True])
def test_compressed_sections(program, trace, form, is_separate):
    build(program)
    holder = program.with_suffix(".dbg") if is_separate else program
    if is_separate:
        split_off(program, holder)
    run("objcopy", f"--compress-debug-sections={form}", holder)
    if is_separate:
        run("objcopy", f"--add-gnu-debuglink={holder}", program)
    record(trace, program)
    assert hottest_store(trace) == ("fill", HOT_LINE, [])


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_debug_file_counts_only_if_it_is_of_that_build(program, trace, tmp_path, build_id):
    debug = tmp_path / ".debug" / "small.debug"
    debug.parent.mkdir()
    build(program, build_id)
    split_off(program, debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    right = debug.rename(tmp_path / "right")
    record(trace, program)
    name, line, notes = hottest_store(trace)
    assert name.startswith("small+0x") and line is None
    assert len(notes) == 1 and "no debug information" in notes[0] and "-g" in notes[0]

    run("objcopy", "--only-keep-debug", guest("calls/small.c", build_id, "-O1"), debug)
    name, line, notes = hottest_store(trace)
    assert name.startswith("small+0x") and line is None
    assert len(notes) == 1 and "another build" in notes[0]

    right.rename(debug)
    assert hottest_store(trace) == ("fill", HOT_LINE, [])


def test_symbols_packed_into_the_program(program, trace, tmp_path):
    build(program)
    split_off(program, tmp_path / "mini")
    run("objcopy", "-S", "-K", "fill", tmp_path / "mini")
    run("xz", tmp_path / "mini")
    run("objcopy", "--add-section", f".gnu_debugdata={tmp_path}/mini.xz", program)
    record(trace, program)
    assert hottest_store(trace)[:2] == ("fill", None)


@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_only_the_recorded_build_lends_its_lines(program, trace, build_id):
    build(program, build_id)
    record(trace, program)
    recorded = program.stat()
    build(program, build_id, "-O1")
    os.utime(program, ns=(recorded.st_atime_ns, recorded.st_mtime_ns))
    name, line, notes = hottest_store(trace)
    assert (name, line) == ("fill", None) and len(notes) == 1 and "changed since" in notes[0]
    program.unlink()
    name, line, notes = hottest_store(trace)
    assert (name, line) == ("fill", None) and len(notes) == 1 and "gone since" in notes[0]
    build(program, build_id)  # newer than the trace, but the same
    assert hottest_store(trace) == ("fill", HOT_LINE, [])


def test_every_command_that_wants_lines_says_so_once(program, trace, tmp_path):
    build(program)
    record(trace, program)
    build(program, "-O1")
    for command, wants_lines in [
        (["profile", trace, "--by", "line"], True),
        (["cache", trace], True),
        (["export", trace, "--format", "callgrind", "-o", tmp_path / "out"], True),
        (["calls", trace], False),
        (["profile", trace], False),
    ]:
        result = footfall(*command)
        assert result.stderr.count(str(program)) == wants_lines, command
        assert "small.c" not in result.stdout
    assert "small.c" not in (tmp_path / "out").read_text()


def test_a_missing_split_file_costs_only_the_inlined_frames(program, trace, tmp_path):
    (tmp_path / "small.c").write_text("int value;\nint main(void) { value = 1; }\n")
    run("gcc", "-g", "-gsplit-dwarf", "small.c", "-o", program, cwd=tmp_path)
    record(trace, program)
    next(tmp_path.glob("*.dwo")).unlink()
    result = footfall("who", trace, "value")
    assert "small.c:2" in result.stdout and result.stderr.count(".dwo") == 1


@pytest.fixture
def server():
    """A debuginfod on loopback, which has the `files` that it is given and notes the `requests`."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            body = self.server.files.get(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.files, mock.requests = {}, []
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def test_debuginfod(program, trace, tmp_path, server):
    def using(cache):
        return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                "DEBUGINFOD_CACHE_PATH": str(tmp_path / cache), "no_proxy": "127.0.0.1"}

    build(program)
    split_off(program, tmp_path / "served")
    record(trace, program, env=using("first"))
    assert hottest_store(trace)[1] is None and not server.requests

    request = f"/buildid/{info(trace)['modules'][0]['build_id']}/debuginfo"
    server.files[request] = guest("calls/small.c", "-O1").read_bytes()
    _, line, notes = hottest_store(trace, env=using("first"))
    assert line is None and "another build" in notes[0]

    server.files[request] = (tmp_path / "served").read_bytes()
    assert hottest_store(trace, env=using("second")) == ("fill", HOT_LINE, [])
    program.unlink()
    assert hottest_store(trace, env=using("third")) == ("fill", HOT_LINE, [])
