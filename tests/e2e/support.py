"""What end-to-end tests share: running footfall, recording, and building guest programs."""
import contextlib
import fcntl
import hashlib
import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FOOTFALL_BUILD", ROOT / "build"))
FOOTFALL = BUILD / "bin" / "footfall"
GUESTS = ROOT / "tests" / "guests"
SAMPLES = Path(os.environ.get("FOOTFALL_SAMPLES", ROOT.parent / "shared" / "samples"))
LEVELS = ("flow", "memory", "full")
STATIC = ("-static", "-fno-pie", "-no-pie")  # flags for guest()
RUNS = range(int(os.environ.get("FOOTFALL_REPEAT", 1)))  # of tests that a race or a seed can fail
HAS_AVX512 = "avx512bw" in Path("/proc/cpuinfo").read_text()
TIMEOUT = int(os.environ.get("FOOTFALL_TIMEOUT", 60))  # seconds for one command
os.environ.pop("DEBUGINFOD_URLS", None)  # no test may ask a server that it did not start


@contextlib.contextmanager
def started(*command, **options):
    """A running command in its own session. What is left of its group is killed afterwards."""
    defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    if options.pop("text", True):
        defaults.update(encoding="utf-8", errors="surrogateescape")
    words = [str(word) for word in command]
    with subprocess.Popen(words, start_new_session=True, **{**defaults, **options}) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, status=0, input=None, timeout=TIMEOUT, env=None, **options):
    """Runs a command to its end and returns a CompletedProcess.

    `status` is asserted unless it is None; a fatal signal is its negated number. `env` adds to
    the environment. Output is text unless `text=False`. Other options are Popen's.
    """
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(*command, env={**os.environ, **(env or {})}, **options) as process:
        stdout, stderr = process.communicate(input, timeout)
    assert status in (
        None,
        process.returncode,
    ), f"{shlex.join(process.args)}: status {process.returncode}, not {status}\n{stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def footfall(*arguments, **options):
    """Runs footfall; see run()."""
    return run(FOOTFALL, *arguments, **options)


def footfall_json(*arguments, **options):
    """The object that a command prints with --json."""
    return json.loads(footfall(*arguments, "--json", **options).stdout)


def info(trace):
    return footfall_json("info", trace)


def dump(trace, *arguments):
    """The objects that `dump --json` prints."""
    lines = footfall("dump", trace, "--json", *arguments).stdout.splitlines()
    return [json.loads(line) for line in lines]


def record(trace, *command, level="memory", flags=(), **options):
    """Records a command into `trace`, with more `flags` for `record`; see run()."""
    return footfall("record", "-o", trace, "--level", level, *flags, "--", *command, **options)


def one_line(text):
    """Asserts that a message is exactly one line, and returns it."""
    assert text.endswith("\n") and text.count("\n") == 1, text
    return text.rstrip("\n")


def _build_once(target, inputs, command):
    """Runs `command` unless it has succeeded since `inputs` changed. Test files run in parallel."""
    target.parent.mkdir(parents=True, exist_ok=True)
    wanted = repr([command, [path.stat().st_mtime_ns for path in inputs]])
    with open(f"{target}.stamp", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != wanted or not target.exists():
            run(*command, timeout=300)
            stamp.truncate(0)
            stamp.write(wanted)
    return target


def guest(name, *flags, compiler=None):
    """Compiles tests/guests/NAME (.c, .cpp or .S), or an absolute path, and returns the program.

    Flags override the default -O2, and a Path is one more source. A first line `// flags: ...`
    adds more. The program is shared between tests: copy it before changing it.
    """
    source = GUESTS / name
    first_line = source.read_text().partition("\n")[0]
    own_flags = first_line.split()[2:] if first_line.startswith("// flags:") else []
    variant = hashlib.sha256(repr((source, flags, compiler)).encode()).hexdigest()[:12]
    program = BUILD / "guests" / variant / source.stem
    includes = [ROOT / "include", ROOT / "programs" / "transparent"]
    headers = [path for folder in (source.parent, *includes) for path in folder.rglob("*.h")]
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    command = [compiler, "-O2", "-g", "-Wall", "-Wextra"]
    command += ["-D_GNU_SOURCE", "-pthread", *(f"-I{folder}" for folder in includes)]
    command += [source, *own_flags, *flags, "-o", program]
    sources = [word for word in command[:-1] if isinstance(word, Path)]
    return _build_once(program, sources + sorted(headers), command)


def program(name):
    """A built program of programs/, such as "exact/loop" or "transparent/longjmp"."""
    sources, built = ROOT / "programs", BUILD / "programs"
    return _build_once(built, sorted(sources.rglob("*")), [sources / "build.sh", built]) / name


def wait_until(condition, timeout=TIMEOUT):
    """Polls until `condition()` is true."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
