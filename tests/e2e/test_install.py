"""The installed tree and the Debian package, used away from the checkout."""
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, footfall, guest, info, record, run

pytestmark = pytest.mark.unsanitized
NOBODY = 65534
LOOP = "alternating_branch.S"
FIRST_RELEASE = set("""
    ff_version ff_trace_open ff_trace_close ff_trace_summary ff_trace_image ff_trace_thread
    ff_trace_module ff_trace_mapping ff_trace_symbols ff_trace_block_count ff_trace_block
    ff_trace_boundary_after ff_trace_boundary_before ff_trace_verify ff_cursor_open ff_cursor_close
    ff_cursor_seek ff_cursor_select_thread ff_cursor_next
""".split())


@pytest.fixture(scope="module")
def outside():
    """A folder that any user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="footfall-install-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def tree(outside):
    run("cmake", "--install", BUILD, "--prefix", outside / "first")
    return (outside / "first").rename(outside / "moved tree")


@pytest.fixture(scope="module")
def package(outside):
    run("cpack", "-B", outside / "package", cwd=BUILD, timeout=300)
    (path,) = (outside / "package").glob("footfall_*_amd64.deb")
    return path


def commands():
    listing = footfall("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def check_main_job(installed, outside, **user):
    """Records a program, and checks and exports the trace, with nothing from the checkout."""
    folder = Path(tempfile.mkdtemp(dir=outside))
    folder.chmod(0o777)
    shutil.copy(guest(LOOP), folder / "loop")
    record(folder / "expected.trace", folder / "loop")

    def use(*arguments):
        return run(installed, *arguments, cwd=folder, env={"HOME": "/nonexistent"}, **user).stdout

    use("record", "-o", "loop.trace", "--", "./loop")
    use("verify", "loop.trace")
    summary = json.loads(use("info", "loop.trace", "--json"))
    assert summary["complete"]
    assert summary["instructions"] == info(folder / "expected.trace")["instructions"]
    use("record", "--level", "replay", "-o", "replay.trace", "--", "./loop")
    assert use("calls", "replay.trace") == use("calls", "loop.trace")
    assert use("record", "-o", "sh.trace", "--", "sh", "-c", "/bin/echo hello; true") == "hello\n"
    use("export", "loop.trace", "--format", "ctf", "-o", "ctf", "--count", 100)
    events = [json.loads(line)["event"] for line in use("dump", "ctf", "--json").splitlines()]
    assert len(events) >= 100
    return folder


def test_a_moved_tree(tree, outside):
    check_main_job(tree / "bin" / "footfall", outside)


def test_through_a_link(tree, outside):
    (outside / "link").symlink_to(tree / "bin" / "footfall")
    check_main_job(outside / "link", outside)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs without root")
def test_a_user_who_is_not_root(tree, outside):
    folder = check_main_job(tree / "bin" / "footfall", outside, user=NOBODY, group=NOBODY,
                            extra_groups=[])
    assert (folder / "loop.trace").stat().st_uid == NOBODY


def test_the_tree_needs_its_own_engine(tree, outside, trace):
    shutil.copytree(tree / "bin", outside / "alone" / "bin")
    result = run(outside / "alone" / "bin" / "footfall", "record", "-o", trace, "--", "true",
                 status=125)
    assert "footfall-engine" in result.stderr


def test_the_unpacked_package(package, tree, outside):
    run("dpkg-deb", "--extract", package, outside / "unpacked")
    unpacked = outside / "unpacked" / "usr"
    check_main_job(unpacked / "bin" / "footfall", outside)
    assert ({path.relative_to(unpacked) for path in unpacked.rglob("*")}
            == {path.relative_to(tree) for path in tree.rglob("*")})
    assert "libbabeltrace2-0" in run("dpkg-deb", "--field", package, "Depends").stdout


def test_the_library_exports_only_the_public_api(tree):
    headers = "".join(path.read_text() for path in (tree / "include" / "footfall").iterdir())
    declared = re.findall(r"^FF_API [^(]*?(\w+)\(", headers, re.M)
    library = tree / "lib" / "libfootfall.so"
    exported = run("nm", "-D", "--defined-only", "--just-symbols", library).stdout.split()
    versions = dict(name.split("@@") for name in exported if not name.startswith("FOOTFALL_"))
    assert set(versions) == set(declared) >= {"ff_stack_at", "ff_state_writes", "ff_line_at"}
    assert {name for name in versions if versions[name] == "FOOTFALL_1"} == FIRST_RELEASE
    assert "soname: [libfootfall.so.1]" in run("readelf", "-d", library).stdout


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c11", "g++ -xc++"])
def test_each_public_header_stands_alone(tree, compiler):
    """GLib's headers are not on the default path."""
    headers = sorted((tree / "include" / "footfall").iterdir())
    assert len(headers) >= 6
    for header in headers:
        run(*compiler.split(), "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{tree}/include",
            "-", input=f"#include <footfall/{header.name}>\n")


def test_the_examples_work_from_the_tree(tree, outside, trace):
    record(trace, guest(LOOP), level="replay")
    env = {"PKG_CONFIG_PATH": f"{tree}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{tree}/lib",
           "PYTHONPATH": f"{tree}/lib/python3/dist-packages", "PYTHONDONTWRITEBYTECODE": "1"}
    flags = run("pkg-config", "--cflags", "--libs", "footfall", env=env).stdout
    assert str(ROOT) not in flags
    shutil.copy(tree / "share" / "doc" / "footfall" / "examples" / "branch_predictor.c", outside)
    run("sh", "-c", f"gcc branch_predictor.c -o predictor {flags}", cwd=outside)
    assert "mispredicted" in run(outside / "predictor", trace, env=env).stdout
    script = f"import footfall; print(footfall.Trace('{trace}').summary.instructions)"
    del env["LD_LIBRARY_PATH"]  # the package finds the library of its own tree
    printed = run("/usr/bin/python3", "-c", script, env=env, cwd=outside).stdout
    assert int(printed) == info(trace)["instructions"]


def test_the_man_page_has_every_word_of_help(tree):
    page = run("man", "--warnings", "-l", tree / "share" / "man" / "man1" / "footfall.1.gz",
               env={"MANWIDTH": "200", "LC_ALL": "C"})
    assert page.stderr == ""
    for command in commands():
        words = footfall(command, "--help").stdout.split()[1:]
        assert " ".join(words) in " ".join(page.stdout.split())


def complete(tree, *words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
              '_footfall "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    completion = tree / "share" / "bash-completion" / "completions" / "footfall"
    return run("bash", "-c", script, completion, tree / "bin" / "footfall", *words).stdout.split()


@pytest.mark.parametrize("words, expected", [
    (["rec"], ["record"]),
    (["help", "to"], ["top"]),
    (["top", "x.trace", "--in"], ["--interval"]),
    (["record", "--out"], ["--output"]),
    (["record", "--level", "f"], ["flow", "full"]),
    (["record", "--level", "="], ["flow", "memory", "full", "replay"]),
    (["record", "--cpu", ""], ["x86-64-v2", "x86-64-v3"]),
    (["expand", "x.trace", "--level", ""], ["flow", "memory", "full"]),
    (["record", "--level", "=", "m"], ["memory"]),
    (["export", "x.trace", "--format", "ct"], ["ctf"]),
    (["record", "--", "ls", "--le"], []),
    (["info", ""], []),
])
def test_completion(tree, words, expected):
    assert complete(tree, *words) == expected


def test_completion_offers_every_command(tree):
    assert complete(tree, "") == [*commands(), "--help", "--version"]
