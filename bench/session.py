"""What the benchmark's sections share: running contenders in turn, and printing tables."""
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Mapping, NamedTuple, Optional, Union

from measure import Command, measure

LEVELS = ("replay", "flow", "memory", "full")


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
    peers: list[str]
    chart: Path
    baseline: Optional[Path]  # another build, which runs every job of footfall's too
    # The results of both builds, by subject and job, since they were last printed.
    pairs: dict[tuple[str, str], tuple[Result, Result]] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        """Where measured commands write. It is emptied before each."""
        return self.folder / "output"

    def footfall(self, *arguments: Union[str, Path]) -> Command:
        return [self.build / "bin" / "footfall", *arguments]

    def record(self, level: str, command: Command, *options: str) -> Command:
        return self.footfall(
            "record", "--level", level, *options, "-o", self.output / "trace", "--", *command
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

    def for_baseline(self, job: list[Command]) -> Optional[list[Command]]:
        """The same job with the baseline's footfall and traces, if it has any to do."""
        own = self.footfall()[0]
        if not self.baseline or all(command[0] != own for command in job):
            return None
        other = {own: self.baseline / "bin" / "footfall"}
        paths = [word for command in job for word in command if isinstance(word, Path)]
        other.update({path: path.with_suffix(".base") for path in paths if path.suffix == ".trace"})
        return [[other.get(word, word) for word in command] for command in job]

    def compare(
        self, subject: str, jobs: Mapping[str, list[Command]], repeat: int = 0
    ) -> dict[str, Result]:
        """Runs the jobs in turn, several times, so that a slow minute hits them all alike."""
        runs: dict[str, list[Result]] = {name: [] for name in jobs}
        baseline_runs: dict[str, list[Result]] = {name: [] for name in jobs}
        for _ in range(repeat or self.repeat):
            for name, job in jobs.items():
                if twin := self.for_baseline(job):
                    with contextlib.suppress(subprocess.CalledProcessError):  # it may be too old
                        baseline_runs[name].append(self.run(*twin))
                runs[name].append(self.run(*job))
        for name, job in jobs.items():
            if baseline_runs[name]:
                self.pairs[subject, name] = medians(runs[name]), medians(baseline_runs[name])
            elif self.for_baseline(job):
                print(f"The baseline failed at {subject}, {name}.", file=sys.stderr)
        return {name: medians(results) for name, results in runs.items()}

    def make_trace(self, level: str, command: Command, name: str = "kept") -> Path:
        """Records outside the output folder. Each build gets a trace of its own to read."""
        job, trace = [self.record(level, command)], self.folder / f"{name}.trace"
        if twin := self.for_baseline(job):
            self.run(*twin)
            (self.output / "trace").replace(trace.with_suffix(".base"))
        self.run(*job)
        return (self.output / "trace").replace(trace)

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
