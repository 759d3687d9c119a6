"""What the tests of `pip install` share."""
import shutil

from support import ROOT, guest, info, record, run

OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--quiet")
USE = """import footfall, sys
frame = footfall.Trace(sys.argv[1]).frame("instructions")
print(len(frame), frame["function"][0])
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libfootfall" in line})"""


def checkout(folder):
    """A repository of today's files, since pip writes in the one that it builds."""
    skipped = shutil.ignore_patterns("build*", ".git", ".*_cache", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, folder, symlinks=True,
                    ignore=lambda path, names: skipped(path, names) if path == str(ROOT) else [])
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in ["init"], ["add", "."], [*identity, "commit", "-m", "Test"]:
        run("git", *command, cwd=folder)
    return folder


def check_installed(python, place, trace, level="memory", env=None):
    """The package under `place` reads a trace, with the library that it carries."""
    record(trace, guest("alternating_branch.S"), level=level)
    answer, library = run(python, "-c", USE, trace, cwd=trace.parent, env=env).stdout.splitlines()
    assert answer == f"{info(trace)['instructions']} _start"
    assert library.startswith(str(place))
