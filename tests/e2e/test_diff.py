"""`diff` finds planted leaks at their lines and nothing else, wherever memory was put."""
import json
import re
import shutil

import pytest
from support import GUESTS, RUNS, STATIC, footfall, guest, one_line, record

SOURCE = GUESTS / "secrets.c"
SECRETS = ("abcdefghijklmnop", "bcdefghijklmnopq")  # every character differs in its lowest bit
LEAKY = "planted everywhere twice nested_loops recursive indirect escaping lazy repeated".split()
LEAKY += ["forked", "signalled", "leaving"]


def marked_lines(subject):
    marks = (re.search(rf"/\* {subject}: (\w+) \*/", line) for line in SOURCE.open())
    return sorted((mark[1], number) for number, mark in enumerate(marks, 1) if mark)


def found_lines(result):
    assert all(each["file"] == str(SOURCE) for each in result["differences"]), result
    return sorted((each["kind"], each["line"]) for each in result["differences"])


def diff(traces, *options, status):
    return json.loads(footfall("diff", *traces, *options, "--json", status=status).stdout)


@pytest.fixture
def pair(tmp_path):
    """Records a subject with each secret. `shift` lengthens the second's arguments and
    environment."""

    def record_pair(subject, secrets=SECRETS, build=("-O0",), shift=0, levels=None, flags=()):
        traces = [tmp_path / "first.trace", tmp_path / "second.trace"]
        for side, trace in enumerate(traces):
            padding = "x" * (1 + side * shift)
            command = [guest("secrets.c", *build), subject, secrets[side], padding]
            level = levels[side] if levels else "memory"
            record(trace, *command, env={"PADDING": padding * 2}, level=level, flags=flags)
        return traces

    return record_pair


@pytest.mark.parametrize("subject", LEAKY)
def test_each_leak_is_found_at_its_line_and_nothing_else(pair, subject):
    traces = pair(subject)
    for order in (traces, traces[::-1]):
        assert found_lines(diff(order, status=1)) == marked_lines(subject)
        assert found_lines(diff(order, "--function", subject, status=1)) == marked_lines(subject)


@pytest.mark.parametrize("build", [("-O0",), ("-O2",), ("-O2", *STATIC)])
def test_a_site_is_reported_once_with_its_count(pair, build):
    result = diff(pair("planted", build=build, shift=37), "--function", "planted", status=1)
    assert found_lines(result) == marked_lines("planted")
    for each in result["differences"]:
        assert (each["function"], each["count"], each["stays_apart"]) == ("planted", 16, False)


def test_positions_and_addresses_are_those_of_dump(pair):
    traces = pair("planted")
    look_up = diff(traces, "--function", "planted", status=1)["differences"][1]
    for trace, side in zip(traces, (look_up["first"], look_up["second"])):
        text = footfall("dump", trace, "--from", side["position"], "--count", 1, "--json").stdout
        assert json.loads(text.splitlines()[1])["address"] == side["address"]
        assert side["area"] == "secrets"


def test_a_leak_in_another_thread(pair):
    result = diff(pair("threaded"), "--function", "thread_main", status=1)
    assert found_lines(result) == marked_lines("threaded")


def test_a_leak_inside_the_c_library(pair):
    result = diff(pair("comparing", shift=5), "--function", "comparing", status=1)
    assert {each["module"] for each in result["differences"]} == {"libc.so.6"}


@pytest.mark.parametrize("shift", [0, 5, 16, 1003])
@pytest.mark.parametrize("build", [("-O0",), ("-O2",), ("-O2", *STATIC)])
def test_constant_time_code_passes_on_a_shifted_stack(pair, build, shift):
    result = diff(pair("steady", build=build, shift=shift), "--function", "steady", status=0)
    assert result["differences"] == [] and result["compared_instructions"] > 256


@pytest.mark.parametrize("_run", RUNS)
@pytest.mark.parametrize("shift", [0, 5, 11, 700])
def test_the_alignment_of_strings_on_the_stack_is_no_difference(pair, shift, _run):
    assert diff(pair("strings", shift=shift), status=0)["differences"] == []


@pytest.mark.parametrize("_run", RUNS)
@pytest.mark.parametrize(
    "command",
    [
        ["/bin/ls", "-l", "/usr/include/linux"],
        ["/bin/gzip", "-c", SOURCE],
        ["/usr/bin/sort", "--parallel=1", "-S", "1M", SOURCE],
        ["/usr/bin/env", "/bin/cat", SOURCE],
    ],
    ids=lambda command: command[0],
)
def test_equal_runs_of_real_programs_do_not_differ(tmp_path, command, _run):
    traces = [tmp_path / "first.trace", tmp_path / "second.trace"]
    for trace in traces:
        record(trace, *command, text=False)
    result = diff(traces, status=0)
    assert result["differences"] == [] and result["compared_instructions"] > 100_000


@pytest.mark.parametrize("subject", ["planted", "repeated"])
def test_levels_need_not_agree(pair, subject):
    levels = ("memory", "full")
    assert diff(pair(subject, SECRETS[:1] * 2, levels=levels), status=0)["differences"] == []
    assert found_lines(diff(pair(subject, levels=levels), status=1)) == marked_lines(subject)


def test_flow_traces_compare_branches_and_say_so(pair):
    done = footfall("diff", *pair("planted", levels=("memory", "flow")), "--json", status=1)
    assert "only branches" in one_line(done.stderr)
    assert [kind for kind, _ in found_lines(json.loads(done.stdout))] == ["branch"]


@pytest.mark.parametrize("subject", ["steady", "planted"])
def test_traces_of_one_function_only(pair, subject):
    traces = pair(subject, shift=21, flags=("--function", subject))
    assert found_lines(diff(traces, status=int(subject == "planted"))) == marked_lines(subject)


def test_runs_that_never_meet_again(pair):
    (difference,) = diff(pair("leaving"), status=1)["differences"]
    assert difference["stays_apart"]


def test_a_function_that_only_one_run_calls(tmp_path):
    traces = [tmp_path / "steady", tmp_path / "planted"]
    for trace in traces:
        record(trace, guest("secrets.c", "-O0"), trace.name, SECRETS[0])
    (difference,) = diff(traces, "--function", "planted", status=1)["differences"]
    assert (difference["cause"], difference["only_in"]) == ("end", "second")


def test_text_names_the_lines(pair):
    text = footfall("diff", *pair("planted"), status=1).stdout
    for kind, line in marked_lines("planted"):
        assert re.search(rf"^{kind} in planted\+0x\w+ at {SOURCE}:{line}, 16 times$", text, re.M)
    assert "Differences at 2 sites" in text


def test_a_check_of_nothing_does_not_pass(pair, tmp_path):
    traces = pair("steady")
    for arguments, cause in [
        ((*traces, "--function", "planted"), "did not run"),
        ((*traces, "--function", "stedy"), "steady"),
        ((traces[0], tmp_path / "absent"), "absent"),
        ((traces[0], SOURCE), "secrets.c"),
    ]:
        done = footfall("diff", *arguments, status=2)
        assert cause in one_line(done.stderr) and done.stdout == ""


@pytest.mark.parametrize("shift", range(1, 5))
def test_flow_traces_on_shifted_stacks_are_equal(pair, shift):
    traces = pair("steady", shift=shift * 5, levels=("flow", "flow"))
    assert found_lines(diff(traces, status=0)) == []


@pytest.mark.parametrize("build_id", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("second_name", ["program", "renamed"])
def test_different_builds_are_named(tmp_path, build_id, second_name):
    traces = [tmp_path / name for name in ("first", "again", "rebuilt")]
    for trace, name, level in zip(traces, ["program", second_name, second_name], "001"):
        shutil.copy(guest("secrets.c", f"-O{level}", build_id), tmp_path / name)
        record(trace, tmp_path / name, "planted", SECRETS[0], "x")
    same, other = (footfall("diff", traces[0], each, "--json", status=None) for each in traces[1:])
    assert "different builds" not in same.stderr
    assert json.loads(same.stdout)["different_builds"] == []
    assert f"different builds of {tmp_path}/program" in other.stderr.splitlines()[0]
    assert json.loads(other.stdout)["different_builds"] == [
        dict(first=f"{tmp_path}/program", second=f"{tmp_path}/{second_name}")]
