"""Measure footfall against native runs and its peers, and print Markdown tables."""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import baseline
import checkers
import crashes
import page
import probes
import processes
import queries
import recording
import regions
import workloads
from session import LEVELS, Session

BUILD = Path(os.environ.get("FOOTFALL_BUILD", Path(__file__).parents[1] / "build")).resolve()
SECTIONS = {
    section.__name__: section
    for section in (
        recording.workloads,
        recording.startup,
        processes.processes,
        recording.threads,
        recording.scaling,
        queries.decoding,
        queries.commands,
        queries.seeking,
        queries.analyses,
        regions.regions,
        page.report,
        queries.lackey,
        queries.tracegen,
        queries.time_travel,
        queries.long_run,
        probes.probes,
        crashes.crash,
        checkers.check,
        checkers.races,
    )
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="sections:\n"
        + "\n".join(f"  {name:12} {run.__doc__}" for name, run in SECTIONS.items()),
    )
    lists = dict(
        sections=list(SECTIONS),
        workloads=list(workloads.COMMANDS),
        levels=list(LEVELS),
        peers=list(recording.PEERS),
    )
    for name, choices in lists.items():
        parser.add_argument(
            f"--{name}",
            nargs="+",
            choices=choices,
            default=choices,
            metavar="NAME",
            help=f"default: {' '.join(choices)}",
        )
    parser.add_argument("--repeat", type=int, default=3, help="runs per median (default: 3)")
    parser.add_argument(
        "--no-peers", dest="peers", action="store_const", const=[], help="leave out the peers"
    )
    parser.add_argument(
        "--baseline",
        type=lambda folder: Path(folder).resolve(),
        metavar="BUILD",
        help="another build of footfall, to run in turn and compare with",
    )
    parser.add_argument(
        "--chart",
        type=Path,
        default=BUILD / "performance.svg",
        help="default: build/performance.svg",
    )
    options = parser.parse_args()
    if options.baseline and not (options.baseline / "bin" / "footfall").is_file():
        parser.error(f"{options.baseline} has no bin/footfall")
    return options


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {os.uname().release}"


def main() -> int:
    options = parse_arguments()
    os.environ.update(workloads.ENVIRONMENT)
    print(f"{describe_machine()}. Runs per median: {options.repeat}.", flush=True)
    status = 0
    # Not in /tmp, which may be memory: the times include writing a file.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        chosen = {name: workloads.COMMANDS[name] for name in options.workloads}
        session = Session(
            BUILD,
            workloads.make_inputs(Path(folder)),
            options.repeat,
            chosen,
            options.levels,
            options.peers,
            options.chart,
            options.baseline,
        )
        for name in options.sections:
            try:
                SECTIONS[name](session)
            except subprocess.CalledProcessError as failure:
                command = " ".join(map(str, failure.cmd))
                print(f"{name}: status {failure.returncode} from {command}", file=sys.stderr)
                status = 1
            if session.pairs:
                baseline.print_ratios(session.pairs)
                session.pairs.clear()
    return status


if __name__ == "__main__":
    sys.exit(main())
