"""Sections on the cost of recording."""
import os
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Mapping

import chart
from measure import Command
from session import Result, Session, megabytes, print_table, ratio, seconds

Figures = Mapping[str, Mapping[str, float]]  # by workload, then by contender
PEERS = ("valgrind", "drrun", "drmemtrace")  # the last two need DYNAMORIO_HOME
ALONE = "engine alone"


def contenders(session: Session, command: Command) -> dict[str, list[Command]]:
    """The last job records with footfall, and so leaves a trace to count instructions in."""
    jobs = {"native": command}
    if "valgrind" in session.peers:
        jobs["valgrind none"] = session.valgrind("none", *command)
    if home := os.environ.get("DYNAMORIO_HOME"):
        drrun = Path(home).resolve() / "bin64" / "drrun"
        offline: Command = [drrun, "-t", "drmemtrace", "-offline", "-outdir", session.output]
        if "drmemtrace" in session.peers:
            jobs["drmemtrace flow"] = [*offline, "-instr_only_trace", "--", *command]
            jobs["drmemtrace memory"] = [*offline, "--", *command]
        if "drrun" in session.peers:
            jobs["drrun"] = [drrun, "--", *command]
    # It waits for a start mark that never comes.
    jobs[ALONE] = session.record("flow", command, "--marks")
    jobs.update({level: session.record(level, command) for level in session.levels})
    return {name: [job] for name, job in jobs.items()}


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


def workloads(session: Session) -> None:
    """Each workload natively, under the engine alone, at each level and under the peers."""
    results: dict[str, dict[str, Result]] = {}
    counts: dict[str, int] = {}
    for workload, command in session.workloads.items():
        results[workload] = session.compare(workload, contenders(session, command))
        counts[workload] = session.instructions(session.output / "trace")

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
            name: 8 * result.size / counts[workload]
            for name, result in row.items()
            if result.size and name != ALONE
        }
        for workload, row in results.items()
    }
    print_figures("Wall time over native", slowdowns, ratio)
    print_figures("CPU time over native", over_native(results, "cpu"), ratio)
    print_figures("Peak memory over native", over_native(results, "memory"), ratio)
    print_figures("Bits per instruction", bits, "{:.3f}".format)
    chart.draw(session.chart, with_mean(slowdowns), with_mean(bits))


def startup(session: Session) -> None:
    """Recording /bin/true."""
    results = session.compare("/bin/true", contenders(session, ["/bin/true"]), 5 * session.repeat)
    print_table(
        "/bin/true",
        ["Run", "Wall time", "CPU time", "Size"],
        [
            [name, seconds(result.wall), seconds(result.cpu), f"{result.size / 1e3:,.0f} kB"]
            for name, result in results.items()
        ],
    )


def print_growth(session: Session, title: str, small: Command, large: Command) -> None:
    """How the cost changes from one command to a larger one, natively and recorded."""
    rows = []
    for name in ("native", "flow", "memory"):
        jobs = [job if name == "native" else session.record(name, job) for job in (small, large)]
        pair = {f"{name}, smaller": jobs[:1], f"{name}, larger": jobs[1:]}
        before, after = session.compare(str(small[0]).rpartition("/")[2], pair).values()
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
