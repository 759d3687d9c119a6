"""What is made from a trace is no more readable than that trace."""
import os
import re
import shutil
import stat
import struct

import pytest
from support import STATIC, footfall, guest, record

NOBODY = 65534
GDB_OPTIONS = ["--at", "main"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("privacy") / "small.trace"
    record(path, guest("calls/small.c", *STATIC), level="full", status=None)
    return path


@pytest.fixture
def trace(recorded, tmp_path):
    return shutil.copy(recorded, tmp_path / "copy.trace")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def modes(folder):
    """The permissions of the files, and those of the folders, below a folder."""
    found = [(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in folder.rglob("*")]
    return [{mode for is_dir, mode in found if is_dir == wanted} for wanted in (False, True)]


def test_every_output_of_a_private_trace_is_private(trace, out):
    listing = footfall("export", "--help").stdout.split("Formats, ")[1].split("\n\n")[0]
    formats = re.findall(r"^  (\S+)", listing, re.M)
    assert len(formats) > 15
    for name in formats:
        options = GDB_OPTIONS if name in ("tfile", "gdb-ctf") else []
        footfall("export", trace, "--format", name, "-o", out / name, *options, umask=0)
    for command, name in [("calls", "a.svg"), ("calls", "a.dot"), ("profile", "a.txt"),
                          ("report", "a.html")]:
        footfall(command, trace, "-o", out / name, umask=0)
    footfall("tracegen", guest("export/small.S"), cwd=out, umask=0)
    assert modes(out) == [{0o600}, {0o700}]


@pytest.mark.parametrize("source, umask, file, folder", [
    (0o644, 0o022, 0o644, 0o755), (0o640, 0o022, 0o640, 0o750), (0o644, 0o077, 0o600, 0o700),
    (0o400, 0, 0o600, 0o700), (0o755, 0, 0o644, 0o755)])
def test_a_shared_trace_gives_shared_outputs(trace, out, source, umask, file, folder):
    trace.chmod(source)
    footfall("export", trace, "--format", "lttng", "-o", out / "session", umask=umask)
    assert modes(out) == [{file}, {folder}]


def test_a_replaced_file_loses_its_readers_and_gains_none(trace, out):
    for source, old in (0o600, 0o644), (0o644, 0o600):
        trace.chmod(source)
        (out / "profile").touch()
        (out / "profile").chmod(old)
        footfall("profile", trace, "-o", out / "profile", umask=0o022)
        assert modes(out) == [{0o600}, set()]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second group")
def test_the_readers_are_the_group_of_the_trace(trace, out):
    os.chown(trace, -1, NOBODY)
    trace.chmod(0o640)
    footfall("profile", trace, "-o", out / "profile", umask=0o022)
    assert (modes(out)[0], (out / "profile").stat().st_gid) == ({0o640}, NOBODY)


def test_a_trace_shared_with_one_user_is_not_shared_with_its_group(trace, out):
    entries = [(1, 6, -1), (2, 4, NOBODY), (4, 0, -1), (16, 4, -1), (32, 0, -1)]  # acl(5)
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(trace, "system.posix_acl_access", access_list)
    except OSError:
        pytest.skip("this file system has no access lists")
    assert stat.S_IMODE(trace.stat().st_mode) == 0o640
    footfall("profile", trace, "-o", out / "profile", umask=0o022)
    assert modes(out) == [{0o600}, set()]
