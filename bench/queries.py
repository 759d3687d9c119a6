"""Sections on the cost of using a trace."""
import os
from itertools import product
from pathlib import Path
from typing import Mapping

from measure import Command
from recording import print_figures
from session import Result, Session, json_from, megabytes, print_table, ratio, seconds
from workloads import COMMANDS

BENCH = Path(__file__).parent
CACHE_SHAPES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]  # `cache`'s defaults


def print_times(title: str, results: Mapping[str, Result]) -> None:
    print_table(
        title,
        ["Command", "Wall time", "CPU time"],
        [[name, seconds(result.wall), seconds(result.cpu)] for name, result in results.items()],
    )


def print_contest(title: str, results: Mapping[str, Result]) -> None:
    """The last of the results is the one to beat."""
    peer, goal = list(results.items())[-1]
    print_table(
        title,
        ["Job", "Wall time", f"Speed over {peer}", "Written"],
        [
            [name, seconds(result.wall), ratio(goal.wall / result.wall), megabytes(result.size)]
            for name, result in results.items()
        ],
    )


def decoding_speed(session: Session, build: Path, trace: Path, threads: int) -> float:
    """One program reads every trace, with the library of the build that recorded it."""
    decode = session.build / "bench" / "decode"
    run = json_from(["env", f"LD_LIBRARY_PATH={build / 'lib'}", decode, trace, str(threads)])
    return float(run["instructions"] / run["seconds"])


def decoding(session: Session) -> None:
    """Reading every instruction and access of each workload through the library."""
    speeds: dict[str, dict[str, float]] = {workload: {} for workload in session.workloads}
    gains: dict[str, dict[str, float]] = {workload: {} for workload in session.workloads}
    cores = {"1 core": 1, "all cores": len(os.sched_getaffinity(0))}
    for (workload, command), level in product(session.workloads.items(), ("flow", "memory")):
        trace = session.make_trace(level, command)
        for label, threads in cores.items():
            speed = decoding_speed(session, session.build, trace, threads)
            speeds[workload][f"{level}, {label}"] = speed
            if session.baseline:
                old = decoding_speed(session, session.baseline, trace.with_suffix(".base"), threads)
                gains[workload][f"{level}, {label}"] = speed / old
    print_figures("Instructions decoded per second", speeds, lambda n: f"{n / 1e6:,.0f} M")
    if session.baseline:
        print_figures("Speed of decoding over the baseline's", gains, ratio)


def commands(session: Session) -> None:
    """Each command that reads a trace, on a short run of Python."""
    script = "import json; json.dumps(sorted(str(i * i) for i in range(50_000)))"
    python = [COMMANDS["python"][0], "-S", "-c", script]
    trace = session.make_trace("memory", python)
    values = session.make_trace("full", python, "values")
    output = ["-o", "output/written"]
    start = ["--count", "2M"]
    jobs: dict[str, Command] = {
        "info": [trace],
        "verify": [trace],
        "dump --count 2M": [trace],
        "calls": [trace],
        "profile": [trace],
        "cache": [trace],
        "diff": [trace, trace],
        "who": [values, "Py_HashRandomizationFlag"],
        "report": [trace, *output],
        "export --format callgrind": [trace, *output],
        "export --format folded": [trace, *output],
        "export --format chrome": [trace, *output],
        "export --format ctf": [trace, *start, *output],
        "export --format lackey": [trace, *start, *output],
        "export --format csv": [trace, *start, *output],
    }
    lines = {f"`{name}`": [session.footfall(*name.split(), *rest)] for name, rest in jobs.items()}
    print_times(
        f"On {session.instructions(trace) / 1e6:.0f} M instructions of Python",
        session.compare("python", lines),
    )


def seeking(session: Session) -> None:
    """`info`, and `dump` near the end of a long trace."""
    trace = session.make_trace("memory", COMMANDS["sqlite"])
    count = session.instructions(trace)
    print_times(
        f"On {count / 1e9:.1f} G instructions of sqlite",
        session.compare(
            "sqlite",
            {
                "`info`": [session.footfall("info", trace)],
                "`dump` of the last 100": [
                    session.footfall("dump", trace, "--from", str(count - 100))
                ],
            }
        ),
    )


def analyses(session: Session) -> None:
    """`calls` against callgrind, and `cache` against cachegrind."""
    for name in ("gzip", "python"):
        command = COMMANDS[name]
        print_contest(
            f"Call graph of {name}",
            session.compare(
                name,
                {
                    "`record --level flow` and `calls`": [
                        session.record("flow", command),
                        session.footfall("calls", session.output / "trace"),
                    ],
                    "callgrind": [
                        session.valgrind("callgrind", "--callgrind-out-file=output/out", *command)
                    ],
                },
                repeat=1,
            ),
        )
        trace = session.make_trace("memory", command)
        print_contest(
            f"Cache simulation of {name}",
            session.compare(
                name,
                {
                    "`cache`": [session.footfall("cache", trace)],
                    "`record --level replay` and `cache`": [
                        session.record("replay", command),
                        session.footfall("cache", session.output / "trace"),
                    ],
                    "cachegrind": [
                        session.valgrind(
                            "cachegrind",
                            "--cache-sim=yes",
                            *CACHE_SHAPES,
                            "--cachegrind-out-file=output/out",
                            *command,
                        )
                    ],
                },
                repeat=1,
            ),
        )


def small_gzip(session: Session, size: int) -> Command:
    (session.folder / "part.txt").write_bytes((session.folder / "words.txt").read_bytes()[:size])
    return ["gzip", "-6", "-c", "part.txt"]


def lackey(session: Session) -> None:
    """Recording, and exporting lackey's text, against lackey on a small input."""
    command = small_gzip(session, 100_000)
    record = session.record("memory", command)
    export = session.footfall("export", "output/trace", "--format", "lackey", "-o", "output/text")
    print_contest(
        "gzip on 100 kB",
        session.compare(
            "gzip",
            {
                "`record`": [record],
                "`record` and `export --format lackey`": [record, export],
                "lackey": [
                    session.valgrind(
                        "lackey", "--trace-mem=yes", "--log-file=output/text", *command
                    )
                ],
            },
            repeat=1,
        ),
    )


def tracegen(session: Session) -> None:
    """`tracegen` against writing a plain file of the same size. Both wait for the disk."""
    sync: Command = ["sync", "--file-system", "output"]
    job = [session.footfall("tracegen", "--output-dir=output", *small_gzip(session, 200_000)), sync]
    blocks = int(session.run(*job).size) >> 20
    plain: Command = ["dd", "if=/dev/zero", "of=output/plain", "bs=1M", f"count={blocks}"]
    print_contest(
        "tracegen's format, gzip on 200 kB",
        session.compare("gzip", {"`tracegen`": job, "a plain write": [plain, sync]}),
    )


def debug(session: Session, trace: Path, script: str) -> tuple[Result, list[list[str]]]:
    """The cost of a whole GDB session, and a row for each command that the script times."""
    times = session.folder / "times"
    times.write_text("")
    scripts: Command = ["-x", BENCH / "timed.gdb", "-x", BENCH / script]
    result = session.run(session.footfall("gdb", trace, "--", "-batch", "-nx", *scripts))
    timed = [line.split("\t") for line in times.read_text().splitlines()]
    return result, [[f"gdb `{command}`", seconds(float(time))] for command, time in timed]


def time_travel(session: Session) -> None:
    """`who` and reverse execution across 1 G instructions."""
    trace = session.make_trace("full", [session.build / "bench" / "haystack", "1000000000"])
    who = session.compare("haystack", {"`who`": [session.footfall("who", trace, "needle")]})
    rows = [[name, seconds(result.wall)] for name, result in who.items()]
    rows += debug(session, trace, "time_travel.gdb")[1]
    print_table(
        f"Finding a write {session.instructions(trace) / 1e9:.2f} G instructions back",
        ["Command", "Wall time"],
        rows,
    )


def long_run(session: Session) -> None:
    """GDB on recordings of 20 G instructions, and of 100 G with a heap of 1 GiB."""
    for billions, heap in (20, 0), (100, 1024):
        command: Command = [session.build / "bench" / "haystack", str(billions * 10**9), str(heap)]
        native = session.run(command)
        trace = session.make_trace("replay", command)
        whole, rows = debug(session, trace, "long_run.gdb")
        rows.append(["The whole session, over native", ratio(whole.wall / native.wall)])
        rows.append(["Its peak memory", megabytes(whole.memory)])
        if not heap:
            who = session.run(session.footfall("who", trace, "needle"))
            rows.append(["`who`, over native", ratio(who.wall / native.wall)])
        print_table(f"Debugging {billions} G instructions", ["Command", "Cost"], rows)
