"""who names the last writer, or says that it is unknown and why."""
import os
import shutil

import pytest
from debugging import debug, printed
from support import ROOT, footfall, footfall_json, guest, record, run


def story(*arguments, **options):
    """Each entry as its doubt's cause, its system call, or else its function."""
    writes = footfall_json("who", *arguments, **options)["writes"]
    return [f"?{w['cause']}" if "cause" in w else w.get("syscall", w["function"]) for w in writes]


@pytest.fixture(scope="module", params=["memory", "full"])
def words(request, tmp_path_factory):
    """The level, the trace, and the address of each word that writers.c names."""
    folder = tmp_path_factory.mktemp("words")
    trace = folder / "words.trace"
    output = record(trace, guest("replay/writers.c"), folder / "file", level=request.param).stdout
    return request.param, trace, dict(line.split() for line in output.splitlines())


@pytest.mark.parametrize(
    "name, expected",
    [
        ("unmapped", ["munmap", "first"]),
        ("discarded", ["madvise", "first"]),
        ("replaced", ["mmap", "first"]),
        ("moved", ["mremap", "first"]),
        ("left", ["mremap", "first"]),
        ("inherited", ["second", "first"]),
        ("copied", ["first"]),
        ("aliased", ["second", "first"]),
        ("in_file", ["?process", "first"]),
        ("read", ["read", "first"]),
        ("not_read", ["first"]),
        ("poked", ["first"]),
        ("joined", ["second", "first"]),
        ("in_flight", ["?async", "first"]),
    ],
)
def test_the_last_change(words, name, expected):
    _, trace, addresses = words
    if name not in addresses:
        pytest.skip("the kernel lacks the call")
    assert story(trace, f"{addresses[name]}:8") == expected


def test_new_pages_are_no_write(words):
    _, trace, addresses = words
    assert story(trace, f"{addresses['fresh']}:8", status=1) == []


def test_another_process_may_have_written(words):
    _, trace, addresses = words
    if "poked_child" not in addresses:
        pytest.skip("process_vm_writev is forbidden")
    asked = [trace, f"{addresses['poked_child']}:8", "--pid", addresses["child"]]
    assert story(*asked) == ["?process", "first"]
    assert footfall_json("who", *asked)["writes"][0]["suspect"]["syscall"] == "process_vm_writev"


def test_the_kernel_writes_at_a_fork_and_at_a_threads_end(words):
    _, trace, addresses = words

    def kinds(*asked):
        return [write["kind"] for write in footfall_json("who", trace, *asked)["writes"]]

    assert kinds(addresses["wiped"], "--pid", addresses["child"]) == ["discard", "store"]
    assert kinds(addresses["wiped"]) == ["store"]
    assert kinds("abandoned:4")[0] == "thread-exit"


def test_threads_are_in_order_only_at_level_full(words):
    level, trace, addresses = words
    found = story(trace, f"{addresses['raced']}:8")
    if level == "full":
        assert found == ["first", "second"]
    else:
        assert found[0] == "?order" and sorted(found[1:]) == ["first", "second"]
        assert "last writer is unknown" in footfall("who", trace, addresses["raced"]).stdout


def test_values_follow_the_pages(words):
    level, trace, addresses = words
    expected = dict(discarded=("0x1", "0x0"), unmapped=("0x1", None), moved=(None, "0x1"))
    for name, values in expected.items():
        last = footfall_json("who", trace, f"{addresses[name]}:8", "--count", 1)["writes"][0]
        assert (last["old_value"], last["value"]) == (values if level == "full" else (None, None))


def test_a_gap_in_the_recording_may_hide_a_write(trace):
    record(trace, guest("replay/mappings.c"), level="full", flags=["--function", "region"])
    assert story(trace, "later") == ["?gap", "region"]
    write = footfall_json("who", trace, "later")["writes"][1]
    assert story(trace, "later", "--before", write["position"] + 1) == ["region"]


@pytest.mark.parametrize(
    "name, expected",
    [
        ("kept", ["_start"]),
        ("overwritten", ["?syscall", "_start"]),
        ("discarded", ["madvise", "_start"]),
        ("before_enter", ["?instruction", "_start"]),
    ],
)
def test_what_version_1_did_not_log(name, expected):
    assert story(ROOT / "tests" / "traces" / "v1-writes.trace", name) == expected


@pytest.fixture(scope="module", params=["memory", "full", "replay"])
def plugins(request, tmp_path_factory):
    trace = tmp_path_factory.mktemp("plugins") / "plugins.trace"
    built = [guest("replay/plugin.c", f"-DNAME={name}") for name in "ab"]
    record(trace, guest("replay/plugin_host.c"), *built, level=request.param)
    return request.param, trace


def test_a_variable_lives_from_load_to_unload(plugins):
    _, trace = plugins
    first, second = (footfall_json("who", trace, f"state_{name}") for name in "ab")
    assert first["address"] == second["address"]
    assert [name for name in story(trace, "state_a") if "work" in name] == ["work_a"]
    assert [name for name in story(trace, "state_b") if "work" in name] == ["work_b"]
    between = first["writes"][0]["position"] + 1
    assert story(trace, "common")[0] == "work_b"
    assert story(trace, "common", "--before", between)[0] == "work_a"
    assert story(trace, "state_b", "--before", between, status=1) == []


def test_a_plugins_thread_local_variable_and_its_names_in_gdb(plugins):
    level, trace = plugins
    if level == "memory":
        assert "--level full" in footfall("who", trace, "local_a", status=2).stderr
        return
    places = []
    for name, value in ("a", "0x1"), ("b", "0x2"):
        last = footfall_json("who", trace, f"local_{name}")["writes"][0]
        assert (last["function"], last["value"]) == (f"work_{name}", value)
        places.append(last["position"] + 1)
    commands = [f"goto {places[1]}", "print local_b", f"goto {places[0]}", "print local_a"]
    output = debug(trace, *commands, "info symbol $pc")
    assert printed(output) == ["2", "1"] and "work_a + " in output, output


@pytest.mark.parametrize("compiler, suffix", [("gcc", "c"), ("clang", "c"), ("g++", "cpp")])
def test_a_static_variable_of_a_function(trace, tmp_path, compiler, suffix):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    source = tmp_path / f"counter.{suffix}"
    source.write_text("int main(void) { static int serial; return ++serial - 1; }\n")
    run(compiler, source, "-o", tmp_path / "counter")
    record(trace, tmp_path / "counter")
    assert story(trace, "serial")[0] == "main"


def test_a_mapped_file_counts_only_while_it_is_unchanged(trace, tmp_path):
    data = tmp_path / "data"
    data.write_bytes(b"a" * 2**20)
    record(trace, guest("replay/mapped_file.c"), data, level="full")
    commands = ["break checkpoint", "continue", "print bytes[500000]"]
    assert printed(debug(trace, *commands)) == ["97 'a'"]
    before = data.stat()
    with data.open("r+b") as file:
        file.write(b"b" * 2**20)
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Cannot access memory" in debug(trace, *commands)
