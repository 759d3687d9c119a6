"""Sections on the cost of using a trace."""
import subprocess
from pathlib import Path
from typing import Mapping

from measure import Command
from session import Result, Session, megabytes, print_table, ratio, seconds
from workloads import COMMANDS

BENCH = Path(__file__).parent


def print_times(title: str, results: Mapping[str, Result]) -> None:
    print_table(
        title,
        ["Command", "Wall time"],
        [[name, seconds(result.wall)] for name, result in results.items()],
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


def seeking(session: Session) -> None:
    """`info`, and `dump` near the end of a long trace."""
    trace = session.make_trace("memory", COMMANDS["sqlite"])
    count = session.instructions(trace)
    print_times(
        f"On {count / 1e9:.1f} G instructions of sqlite",
        session.compare(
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
                {
                    "`cache`": [session.footfall("cache", trace)],
                    "cachegrind": [
                        session.valgrind(
                            "cachegrind",
                            "--cache-sim=yes",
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
        session.compare({"`tracegen`": job, "a plain write": [plain, sync]}),
    )


def time_travel(session: Session) -> None:
    """`who` and reverse execution across 1 G instructions."""
    trace = session.make_trace("full", [session.build / "bench" / "haystack", "1000000000"])
    rows = [
        [
            "`who`",
            seconds(session.compare({"": [session.footfall("who", trace, "needle")]})[""].wall),
        ]
    ]
    gdb = session.footfall("gdb", trace, "--", "-batch", "-nx", "-x", BENCH / "time_travel.gdb")
    output = subprocess.check_output(gdb, text=True, stdin=subprocess.DEVNULL)
    for line in output.splitlines():
        if line.startswith("timed\t"):
            _, command, time = line.split("\t")
            rows.append([f"gdb `{command}`", seconds(float(time))])
    print_table(
        f"Finding a write {session.instructions(trace) / 1e9:.2f} G instructions back",
        ["Command", "Wall time"],
        rows,
    )
