"""Sections on the cost of recording."""
import os
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Mapping

import chart
from measure import Command
from session import (
    LEVELS,
    Result,
    Session,
    json_from,
    medians,
    megabytes,
    print_table,
    ratio,
    seconds,
)

Figures = Mapping[str, Mapping[str, float]]  # by workload, then by contender


def contenders(session: Session, command: Command) -> dict[str, Command]:
    jobs = {
        "native": command,
        **{level: session.record(level, command) for level in session.levels},
    }
    if session.peers:
        jobs["valgrind none"] = session.valgrind("none", *command)
    if session.peers and "DYNAMORIO_HOME" in os.environ:
        drrun = Path(os.environ["DYNAMORIO_HOME"]) / "bin64" / "drrun"
        offline: Command = [drrun, "-t", "drmemtrace", "-offline", "-outdir", session.output]
        jobs["drmemtrace flow"] = [*offline, "-instr_only_trace", "--", *command]
        jobs["drmemtrace memory"] = [*offline, "--", *command]
    return jobs


def with_mean(figures: Figures) -> Figures:
    rows = list(figures.values())
    means = {name: geometric_mean(row[name] for row in rows) for name in rows[0]}
    return {**figures, "geometric mean": means}


def print_figures(title: str, figures: Figures, show: Callable[[float], str]) -> None:
    rows = [[name, *map(show, row.values())] for name, row in with_mean(figures).items()]
    print_table(title, ["Workload", *next(iter(figures.values()))], rows)


def over_native(results: Mapping[str, Mapping[str, Result]], field: str) -> Figures:
    return {
        workload: {
            name: getattr(result, field) / getattr(row["native"], field)
            for name, result in row.items()
            if name != "native"
        }
        for workload, row in results.items()
    }


def decode_speeds(session: Session, level: str) -> dict[str, float]:
    """Of the trace just recorded, in instructions per second."""
    speeds = {}
    for label, threads in (("1 core", 1), ("all cores", len(os.sched_getaffinity(0)))):
        command: Command = [
            session.build / "bench" / "decode",
            session.output / "trace",
            str(threads),
        ]
        run = json_from(command)
        speeds[f"{level}, {label}"] = run["instructions"] / run["seconds"]
    return speeds


def workloads(session: Session) -> None:
    """Each workload natively, at each level and under the peers; decode speed; the chart."""
    results: dict[str, dict[str, Result]] = {}
    counts: dict[str, int] = {}
    speeds: dict[str, dict[str, float]] = defaultdict(dict)
    for workload, command in session.workloads.items():
        runs = defaultdict(list)
        for turn in range(session.repeat):
            for name, job in contenders(session, command).items():
                runs[name].append(session.run(job))
                if turn == 0 and name in LEVELS:
                    counts[workload] = session.instructions(session.output / "trace")
                if turn == 0 and name in ("flow", "memory"):
                    speeds[workload].update(decode_speeds(session, name))
        results[workload] = {name: medians(each) for name, each in runs.items()}

    print_table(
        "Native runs",
        ["Workload", "Instructions", "Wall time", "Peak memory"],
        [
            [
                name,
                f"{counts[name] / 1e9:.2f} G",
                seconds(row["native"].wall),
                megabytes(row["native"].memory),
            ]
            for name, row in results.items()
        ],
    )
    slowdowns = over_native(results, "wall")
    bits = {
        workload: {
            name: 8 * result.size / counts[workload] for name, result in row.items() if result.size
        }
        for workload, row in results.items()
    }
    print_figures("Wall time over native", slowdowns, ratio)
    print_figures("CPU time over native", over_native(results, "cpu"), ratio)
    print_figures("Peak memory over native", over_native(results, "memory"), ratio)
    print_figures("Bits per instruction", bits, "{:.3f}".format)
    if speeds:
        print_figures("Instructions decoded per second", speeds, lambda n: f"{n / 1e6:,.0f} M")
    chart.draw(session.chart, with_mean(slowdowns), with_mean(bits))


def startup(session: Session) -> None:
    """Recording /bin/true."""
    jobs = {name: [job] for name, job in contenders(session, ["/bin/true"]).items()}
    results = session.compare(jobs, repeat=5 * session.repeat)
    print_table(
        "/bin/true",
        ["Run", "Wall time", "Size"],
        [
            [name, seconds(result.wall), f"{result.size / 1e3:,.0f} kB"]
            for name, result in results.items()
        ],
    )


def print_growth(session: Session, title: str, small: Command, large: Command) -> None:
    """How the cost changes from one command to a larger one, natively and recorded."""
    rows = []
    for name in ("native", "flow", "memory"):
        jobs = [job if name == "native" else session.record(name, job) for job in (small, large)]
        before, after = session.compare({"small": jobs[:1], "large": jobs[1:]}).values()
        rows.append(
            [
                name,
                seconds(before.wall),
                seconds(after.wall),
                ratio(after.wall / before.wall),
                megabytes(before.memory),
                megabytes(after.memory),
            ]
        )
    print_table(title, ["Run", "Wall time", "Larger", "Ratio", "Peak memory", "Larger"], rows)


def threads(session: Session) -> None:
    """One busy thread against two, each with the same amount of work."""
    busy = session.build / "bench" / "busy_threads"
    print_growth(session, "Matrix products in one thread, and in two", [busy, "1"], [busy, "2"])
    text = (session.folder / "words-small.txt").read_bytes()
    (session.folder / "twice.txt").write_bytes(text * 2)
    xz = ["xz", "-1", "-c", f"--block-size={len(text)}"]
    print_growth(
        session,
        "xz with one thread, and with two threads on twice the input",
        [*xz, "-T1", "words-small.txt"],
        [*xz, "-T2", "twice.txt"],
    )


def scaling(session: Session) -> None:
    """One workload at ten times the size."""
    gzip = ["gzip", "-6", "-c"]
    print_growth(
        session,
        "gzip, and gzip on ten times the input",
        [*gzip, "words-small.txt"],
        [*gzip, *["words-small.txt"] * 10],
    )
