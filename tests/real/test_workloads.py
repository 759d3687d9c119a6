"""The benchmark's workloads give their native output, decode whole, and replay."""
import json
import shutil

import psutil
import pytest
import workloads
from dataflow import check_dataflow
from replaying import check_replay, digest
from support import FOOTFALL, LEVELS, RUNS, footfall, info, record, run, started, wait_until

COMPARED = 100_000_000  # instructions


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return workloads.make_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def small_inputs(inputs, tmp_path_factory):
    """A twentieth of each input, for tests that record many times."""
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("small") / "inputs")
    for path in (*folder.glob("*.txt"), folder / "loops.c"):
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(lines[: len(lines) // 20]))
    query = folder / "query.sql"
    query.write_text(query.read_text().replace("i < 300000", "i < 15000"))
    return folder


def with_output(name):
    return [word.replace("/dev/null", "-") for word in workloads.COMMANDS[name]]


@pytest.mark.parametrize("level", [*LEVELS, "replay"])
@pytest.mark.parametrize("name", workloads.COMMANDS)
def test_same_as_native(name, level, inputs, trace):
    command = with_output(name)
    options = dict(cwd=inputs, env=workloads.ENVIRONMENT, text=False, timeout=600)
    native = run(*command, **options).stdout
    assert native and record(trace, *command, level=level, **options).stdout == native
    footfall("verify", trace, timeout=600)
    trace.unlink()


@pytest.mark.parametrize("name", workloads.COMMANDS)
def test_replays(name, small_inputs, trace):
    command = with_output(name)
    options = dict(cwd=small_inputs, env=workloads.ENVIRONMENT, text=False, timeout=600)
    native = run(*command, **options).stdout
    for _ in RUNS:
        assert native and check_replay(trace, *command, **options).stdout == native


@pytest.mark.parametrize("name", workloads.COMMANDS)
def test_data_flow_of_every_form(name, inputs, trace):
    options = dict(cwd=inputs, env=workloads.ENVIRONMENT, text=False, timeout=600)
    record(trace, *workloads.COMMANDS[name], level="flow", **options)
    agreed, not_run = check_dataflow(64, "--trace", trace, timeout=600)
    assert agreed > 300 and not_run == []
    trace.unlink()


def instructions_so_far(trace):
    result = footfall("info", trace, "--json", status=None)
    return json.loads(result.stdout)["instructions"] if result.returncode == 0 else 0


def record_start(trace, command, folder):
    """Stores a run and logs its inputs at once, and ends it when it has run long enough."""
    flags = ["--level", "full", "--with-inputs", "-o", trace]
    words = ["env", *map("=".join, workloads.ENVIRONMENT.items()), FOOTFALL, "record", *flags]
    with open(trace.with_suffix(".out"), "wb") as output:
        with started(*words, "--", *command, cwd=folder, stdout=output) as recorder:
            wait_until(lambda: instructions_so_far(trace) > COMPARED, timeout=600)
            for child in psutil.Process(recorder.pid).children():
                child.terminate()
            recorder.communicate(timeout=600)


@pytest.mark.parametrize("name", workloads.COMMANDS)
def test_expansion_equals_the_stored_run(name, inputs, trace):
    record_start(trace, workloads.COMMANDS[name], inputs)
    assert info(trace)["instructions"] > COMPARED
    expansion = trace.with_suffix(".full")
    footfall("expand", trace, "--level", "full", "-o", expansion, timeout=600)
    assert digest(expansion, timeout=600) == digest(trace, timeout=600)
    trace.unlink()
    expansion.unlink()
