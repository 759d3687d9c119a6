"""Sections on the cost of recording."""
import os
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Mapping

import chart
import replay
from measure import Command
from session import Result, Session, megabytes, print_table, ratio, seconds

Figures = Mapping[str, Mapping[str, float]]  # by workload, then by contender
PEERS = ("valgrind", "drrun", "drmemtrace")  # the last two need DYNAMORIO_HOME
ALONE = "engine alone"


def log_path(session: Session) -> Path:
    return session.folder / "log.trace"


def at_level(session: Session, level: str, command: Command) -> dict[str, list[Command]]:
    if level == replay.RECORDING:
        return replay.jobs(session, command, log_path(session))
    return {level: [session.record(level, command)]}


def contenders(session: Session, command: Command) -> dict[str, list[Command]]:
    """A stored level leaves its trace in the output folder, and level replay at `log_path`."""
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
    chosen = {name: [job] for name, job in jobs.items()}
    for level in session.levels:
        chosen.update(at_level(session, level, command))
    return chosen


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


def print_parts(parts: Mapping[str, replay.Parts], counts: Mapping[str, int]) -> None:
    figures = {
        workload: {
            "Log, MB": log / 1e6,
            "Log, bits per instruction": 8 * log / counts[workload],
            "Kept copies, MB": kept / 1e6,
            "Kept copies, bits per instruction": 8 * kept / counts[workload],
        }
        for workload, (log, kept) in parts.items()
    }
    print_figures("Size at level replay", figures, "{:#.3g}".format)


def workloads(session: Session) -> None:
    """Each workload natively, under the engine alone, at each level and under the peers."""
    results: dict[str, dict[str, Result]] = {}
    counts: dict[str, int] = {}
    parts: dict[str, replay.Parts] = {}
    for workload, command in session.workloads.items():
        row = results[workload] = session.compare(workload, contenders(session, command))
        trace = session.output / "trace"
        if replay.RECORDING in row:
            trace = log_path(session)
            parts[workload] = replay.parts_of(session, trace)
            row[replay.RECORDING] = row[replay.RECORDING]._replace(size=parts[workload].log)
        counts[workload] = session.instructions(trace)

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
    print_figures("Bits per instruction", bits, "{:#.3g}".format)
    if parts:
        print_parts(parts, counts)
    chart.draw(session.chart, with_mean(slowdowns), with_mean(bits))


def startup(session: Session) -> None:
    """Recording /bin/true."""
    results = session.compare("/bin/true", contenders(session, ["/bin/true"]), 5 * session.repeat)
    if replay.RECORDING in results:
        size = log_path(session).stat().st_size
        results[replay.RECORDING] = results[replay.RECORDING]._replace(size=size)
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
    jobs: dict[str, list[Command]] = {}
    for size, command in (("smaller", small), ("larger", large)):
        each = {"native": [command]}
        for level in session.levels:
            if level != "full":  # too slow on the larger commands
                each.update(at_level(session, level, command))
        jobs.update({f"{name}, {size}": job for name, job in each.items()})
    results = session.compare(str(small[0]).rpartition("/")[2], jobs)
    for name in each:
        before, after = results[f"{name}, smaller"], results[f"{name}, larger"]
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
