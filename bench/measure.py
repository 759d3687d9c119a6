"""Run one command and measure its whole process tree."""
import contextlib
import os
import select
import subprocess
import time
from pathlib import Path
from typing import NamedTuple, Optional, Sequence, Union

import psutil

Command = Sequence[Union[str, Path]]


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, user plus system
    memory: float  # peak bytes


def tree_memory(root: psutil.Process) -> int:
    """The sum of proportional set sizes, in which a shared page counts once."""
    total = 0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            total += int(rollup.split("Pss:")[1].split()[0]) * 1024
    return total


def peak_memory(pid: int, timeout: float) -> int:
    """Samples until the process ends: often at first, then too rarely to slow it down."""
    root, peak, pause = psutil.Process(pid), 0, 0.02
    deadline = time.monotonic() + timeout
    with open(os.pidfd_open(pid), "rb") as ended:
        while not select.select([ended], [], [], pause)[0]:
            if time.monotonic() > deadline:
                for process in (*root.children(recursive=True), root):
                    process.kill()
            peak = max(peak, tree_memory(root))
            pause = min(pause * 1.2, 0.25)
    return peak


def measure(command: Command, folder: Optional[Path] = None, timeout: float = 900) -> Cost:
    """Runs without input and discards the output. Raises if the command fails or times out."""
    start = time.perf_counter()
    null = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, stdin=null, stdout=null, stderr=null)
    memory = peak_memory(process.pid, timeout)
    wall = time.perf_counter() - start
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(wall, usage.ru_utime + usage.ru_stime, memory)
