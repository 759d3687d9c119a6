"""Real software gives its native result while recorded, and replays."""
import shutil
from pathlib import Path

import pytest
from replaying import check_replay
from support import FOOTFALL, ROOT, RUNS, footfall, info, record, run

SOURCES = Path(__file__).parent / "sources"
GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in dict(NAME="A", EMAIL="a@example.org", DATE="2020-01-01T00:00Z").items()
}
COMMANDS = {
    "pipeline": "seq 200000 | sort -r | awk '{ s += $1 } END { print s }' | tee >(wc -c) | sort",
    "make": "make -s -j2 && sha256sum *.o",
    "git": "git init -q -b main . && git add . && git commit -qm one && seq 999 > Makefile && "
    "git commit -qam two && git gc -q && git fsck && git log --stat",
    "xz": "seq 1000000 | xz -T2 -1 --block-size=1MiB | tee packed | xz -d | cksum; cksum packed",
    "python": "/usr/bin/python3 threads.py",
    "node": "node hot_loop.js",
    "java": "java Workers.java",
    "go": "./goroutines",
}
# These are recorded many times over, so they compile less.
REPLAYED = {
    **COMMANDS,
    "make": "make -s -j2 longjmp.o sigsuspend.o && sha256sum *.o",
    "java": "java Workers",
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = shutil.copytree(SOURCES, tmp_path_factory.mktemp("real") / "sources")
    shutil.copytree(ROOT / "programs" / "transparent", folder / "programs")
    run("go", "build", "goroutines.go", cwd=folder, timeout=300)
    run("javac", "Workers.java", cwd=folder, timeout=300)
    return folder


@pytest.mark.parametrize("level", ["flow", "memory"])
@pytest.mark.parametrize("name", COMMANDS)
def test_same_as_native(name, level, prepared, trace, tmp_path):
    command = ["bash", "-o", "pipefail", "-c", COMMANDS[name]]
    options = dict(env=GIT_IDENTITY, timeout=600)
    native = run(*command, cwd=shutil.copytree(prepared, tmp_path / "native"), **options)
    folder = shutil.copytree(prepared, tmp_path / "recorded")
    recorded = record(trace, *command, level=level, cwd=folder, **options)
    assert native.stdout and recorded.stdout == native.stdout
    assert info(trace)["complete"]
    footfall("verify", trace, timeout=600)
    trace.unlink()


@pytest.mark.parametrize("name", REPLAYED)
def test_replays(name, prepared, trace, tmp_path):
    command = ["bash", "-o", "pipefail", "-c", REPLAYED[name]]
    options = dict(env=GIT_IDENTITY, timeout=600)
    native = run(*command, cwd=shutil.copytree(prepared, tmp_path / "native"), **options).stdout
    for number in RUNS:
        folder = shutil.copytree(prepared, tmp_path / f"round{number}")
        assert native and check_replay(trace, *command, cwd=folder, **options).stdout == native
        assert info(trace)["complete"]
        shutil.rmtree(folder)


def test_each_mpi_rank_writes_its_own_trace(tmp_path):
    run(
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "-n",
        3,
        FOOTFALL,
        "record",
        "-o",
        "rank%q{OMPI_COMM_WORLD_RANK}.trace",
        "--",
        "ls",
        "/usr",
        cwd=tmp_path,
    )
    traces = sorted(tmp_path.iterdir())
    assert [path.name for path in traces] == ["rank0.trace", "rank1.trace", "rank2.trace"]
    assert all(info(path)["complete"] for path in traces)
