"""`profile` with inlined functions, by opcode, and against a baseline."""
import collections
import shutil

import pytest
from call_support import addr2line, profile_of
from support import dump, footfall, footfall_json, guest, info, one_line, record, run


def own_instructions(rows):
    counts = collections.Counter()
    for row in rows:
        counts[row["name"]] += row["self"]["instructions"]
    return counts


# ---- Inlined functions ----


def test_inlined_rows_are_those_of_addr2line(trace):
    inlined = guest("calls/inlined.cpp", "-no-pie", "-gdwarf-4")
    record(trace, inlined, level="flow", env={"LD_BIND_NOW": "1"})
    times = collections.Counter()
    for step in dump(trace, "--module", inlined.name):
        if step["event"] == "instr":
            if "@plt" not in step["function"]:  # a stub counts as the call that led there
                address = int(step["address"], 16)
            times[address] += 1
    innermost, within = collections.Counter(), collections.Counter()
    # The first time that addr2line meets a function without a linkage name, it names the host.
    for address, chain in zip(times, addr2line(inlined, [*times, *times])[len(times):]):
        names = [name for name, _, _ in chain[:-1]]
        innermost.update({name: times[address] for name in names[:1]})
        within.update({name: times[address] for name in set(names)})

    profile = footfall_json("profile", trace, "--inline")
    rows = [row for row in profile["functions"] if row["module"] == inlined.name]
    ours, inclusive = collections.Counter(), collections.Counter()
    for row in rows:
        ours[row["name"]] += row["inlined"]
        inclusive[row["name"]] += row["inclusive"]["instructions"]
    # It goes on doing so for one that is inlined at the host's first instruction.
    hosts = profile_of(trace)[0]
    named = {name: count for name, count in innermost.items() if name not in hosts}
    assert len(named) > 5 and named == {name: ours[name] for name in named}
    assert sum(ours.values()) == sum(innermost.values())
    assert all(inclusive[name] >= count for name, count in within.items())
    assert sum(own_instructions(profile["functions"]).values()) == info(trace)["instructions"]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Traces of two builds, which have different file names."""
    folder = tmp_path_factory.mktemp("builds")
    for name, flags in dict(old=[], new=["-DEXTRA=30"]).items():
        shutil.copy(guest("calls/regress.c", *flags), folder / name)
        record(folder / f"{name}.trace", folder / name, level="flow")
    return folder / "old.trace", folder / "new.trace"


@pytest.mark.parametrize("compiler", [None, "clang"])
def test_all_copies_of_a_function_make_one_row(trace, compiler):
    record(trace, guest("calls/regress.c", compiler=compiler), level="flow")
    plain = profile_of(trace)[0]
    rows = footfall_json("profile", trace, "--inline")["functions"]
    [scramble] = [row for row in rows if row["name"] == "scramble"]
    assert scramble["calls"] == 1 and scramble["inlined"] > 2_000_000
    called = scramble["self"]["instructions"] - scramble["inlined"]
    assert called == plain["scramble"]["self"]["instructions"]

    inclusive = {row["name"]: row["inclusive"]["instructions"] for row in rows}
    callees = sum(plain[name]["inclusive"]["instructions"] for name in ("compress", "checksum"))
    assert callees - 10 < inclusive["churn"] <= callees < inclusive["both"] < callees + 10
    assert inclusive["main"] == plain["main"]["inclusive"]["instructions"]
    text = footfall("profile", trace, "--inline").stdout
    assert "churn (regress, inlined)" in text and "scramble (regress, partly inlined)" in text


# ---- Opcodes ----


def test_opcodes_and_extensions(trace):
    record(trace, guest("opcodes.S"))
    mix = footfall_json("profile", trace, "--by", "opcode")
    in_loop = {name: 1000 for name in ("paddd", "vpaddd", "lock inc", "dec", "jnz")}
    once = {"mov": 3, "lea": 1, "rep stosb": 1, "xor": 1, "syscall": 1}
    assert own_instructions(mix["opcodes"]) == {**in_loop, **once}
    assert mix["total"] == profile_of(trace)[1]
    [locked] = [row["self"] for row in mix["opcodes"] if row["name"] == "lock inc"]
    assert locked == dict(instructions=1000, loads=0, stores=0, modifies=1000)
    extensions = footfall_json("profile", trace, "--by", "extension")["extensions"]
    assert own_instructions(extensions) == dict(BASE=3006, SSE2=1000, AVX2=1000, LONGMODE=1)
    assert "EXTENSION" in footfall("profile", trace, "--by", "extension").stdout


# ---- Baselines ----


def test_a_regression_of_3_percent_is_named_first(builds):
    old, new = builds
    result = footfall("profile", new, "--baseline", old, "--fail-above", "2%", status=1)
    assert result.stdout.splitlines()[3].endswith("checksum (new)")
    assert "+30.0%" in result.stdout.splitlines()[3]
    assert one_line(result.stderr).endswith("most of all in checksum")

    change = footfall_json("profile", new, "--baseline", old, "--fail-above", "3.5%")
    before, after = (profile_of(trace)[0]["checksum"]["self"]["instructions"] for trace in builds)
    assert change["functions"][0] == dict(
        name="checksum", module="new", baseline=before, instructions=after, change=after - before
    )
    assert change["total"]["percent"] == pytest.approx(3, abs=0.15) and change["warnings"] == []
    assert sum(row["change"] for row in change["functions"]) == change["total"]["change"]


def test_a_saving_or_no_change_passes(builds):
    old, new = builds
    saved = footfall("profile", old, "--baseline", new, "--fail-above", "0%", "--by", "module")
    assert saved.stdout.endswith("%  old\n") and not saved.stderr
    same = footfall("profile", old, "--baseline", old, "--fail-above", "0%", "--inline")
    assert one_line(same.stdout).endswith("+0.00%")


def test_stripped_builds_compare_by_module(tmp_path):
    for name, flags in dict(old=[], new=["-DEXTRA=30"]).items():
        run("strip", guest("calls/regress.c", *flags), "-o", tmp_path / "app")
        record(tmp_path / name, tmp_path / "app", level="flow")
    change = footfall_json("profile", tmp_path / "new", "--baseline", tmp_path / "old")
    assert change["functions"][0]["name"] == "[nameless]" and change["warnings"] == []
    assert change["functions"][0]["change"] == pytest.approx(change["total"]["change"], rel=0.01)


@pytest.mark.parametrize(
    "command, flags, warning, status",
    [
        ("calls/small.c", [], "is of another program", 2),
        ("calls/regress.c", ["--function", "compress"], "another region: --function compress", 2),
        ("calls/regress.c more", [], "other arguments", 0),
    ],
)
def test_a_baseline_of_something_else(builds, trace, command, flags, warning, status):
    source, *arguments = command.split()
    record(trace, guest(source), *arguments, level="flow", flags=flags)
    comparison = ["profile", builds[0], "--baseline", trace]
    assert warning in one_line(footfall(*comparison).stderr)
    footfall(*comparison, "--fail-above", "1000000%", status=status)


def test_a_cut_trace_passes_no_gate(builds, trace):
    trace.write_bytes(builds[1].read_bytes()[:-200])
    result = footfall("profile", trace, "--baseline", builds[0], "--fail-above", "9%", status=2)
    assert "only a part" in result.stderr


@pytest.mark.parametrize(
    "options, message",
    [
        ("--fail-above 2%", "needs --baseline"),
        ("--baseline old --fail-above 0.02", "such as 2%"),
        ("--baseline old --fail-above nan%", "such as 2%"),
        ("--baseline old --by line", "by function or by module"),
        ("--baseline old --pid 1", "from run to run"),
        ("--baseline missing", "missing"),
        ("--inline --by line", "--by function"),
    ],
)
def test_options_that_make_no_sense(builds, options, message):
    assert message in one_line(footfall("profile", builds[0], *options.split(), status=2).stderr)
