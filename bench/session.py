"""What the benchmark's sections share: running contenders in turn, and printing tables."""
import json
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Mapping, NamedTuple, Union

from measure import Command, measure

LEVELS = ("flow", "memory", "full")


class Result(NamedTuple):
    """Medians of a Cost, and of the bytes left in the session's output folder."""

    wall: float
    cpu: float
    memory: float
    size: float


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


@dataclass
class Session:
    build: Path
    folder: Path  # holds the inputs; commands run in it
    repeat: int
    workloads: Mapping[str, list[str]]
    levels: list[str]
    peers: bool
    chart: Path

    @property
    def output(self) -> Path:
        """Where measured commands write. It is emptied before each."""
        return self.folder / "output"

    def footfall(self, *arguments: Union[str, Path]) -> Command:
        return [self.build / "bin" / "footfall", *arguments]

    def record(self, level: str, command: Command) -> Command:
        return self.footfall(
            "record", "--level", level, "-o", self.output / "trace", "--", *command
        )

    def valgrind(self, tool: str, *arguments: Union[str, Path]) -> Command:
        return ["valgrind", f"--tool={tool}", *arguments]

    def run(self, *commands: Command) -> Result:
        """Runs commands one after the other, as one job."""
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        wall, cpu, memory = zip(*(measure(command, self.folder) for command in commands))
        size = sum(path.stat().st_size for path in files_in(self.output))
        return Result(sum(wall), sum(cpu), max(memory), size)

    def compare(self, jobs: Mapping[str, list[Command]], repeat: int = 0) -> dict[str, Result]:
        """Runs the jobs in turn, several times, so that a slow minute hits them all alike."""
        rounds = [[self.run(*job) for job in jobs.values()] for _ in range(repeat or self.repeat)]
        return {name: medians(results) for name, results in zip(jobs, zip(*rounds))}

    def keep_trace(self) -> Path:
        """Saves the trace just recorded from the emptying of the output folder."""
        return (self.output / "trace").replace(self.folder / "kept.trace")

    def make_trace(self, level: str, command: Command) -> Path:
        self.run(self.record(level, command))
        return self.keep_trace()

    def instructions(self, trace: Path) -> int:
        return int(json_from(self.footfall("info", trace, "--json"))["instructions"])


def json_from(command: Command) -> Any:
    return json.loads(subprocess.check_output(command))


def medians(results: Iterable[Result]) -> Result:
    return Result._make(statistics.median(values) for values in zip(*results))


def print_table(title: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    names = list(header)
    print(f"\n### {title}\n")
    for row in (names, ["---"] + ["---:"] * (len(names) - 1), *rows):
        print("|", " | ".join(row), "|", flush=True)


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def seconds(time: float) -> str:
    return f"{time:.2f} s" if time >= 1 else f"{time * 1000:.1f} ms"


def ratio(value: float) -> str:
    return f"{value:,.2f}x" if value < 10 else f"{value:,.1f}x"
