"""The section on the checkers, against Valgrind's."""
from measure import Command
from session import Session, megabytes, print_table, ratio, seconds


def accepting_findings(command: Command) -> Command:
    """Some workloads really leak, and a checker then exits with 1."""
    return ["sh", "-c", '"$@"; test $? -le 1', "sh", *command]


def compare_with_valgrind(
    session: Session, checker: str, tool: str, options: list[str], commands: dict[str, Command]
) -> None:
    rows = []
    for name, command in commands.items():
        ours = [
            session.record("replay", command),
            accepting_findings(session.footfall(checker, session.output / "trace")),
        ]
        theirs = [session.valgrind(tool, *options, *command)]
        results = session.compare(name, {checker: ours, tool: theirs})
        own, peer = results[checker], results[tool]
        times = [seconds(own.wall), seconds(peer.wall), ratio(own.wall / peer.wall)]
        sizes = [megabytes(own.memory), megabytes(peer.memory), ratio(own.memory / peer.memory)]
        rows.append([name, *times, *sizes])
    peer_name = tool.capitalize()
    header = ["Program", "Time", f"{peer_name}'s", "Ratio", "Memory", f"{peer_name}'s", "Ratio"]
    print_table(f"Recording and `{checker}`, against {peer_name}", header, rows)


def check(session: Session) -> None:
    """Recording plus `check`, against Memcheck: time and peak memory."""
    workloads: dict[str, Command] = dict(session.workloads)
    compare_with_valgrind(session, "check", "memcheck", ["--leak-check=full"], workloads)


def races(session: Session) -> None:
    """Recording plus `races`, against Helgrind: time and peak memory."""
    workloads: dict[str, Command] = {
        "xz -T2": ["xz", "-1", "-T2", "--block-size=1MiB", "-c", "words-small.txt"],
        "sort --parallel=2": ["sort", "--parallel=2", "words-small.txt"],
    }
    compare_with_valgrind(session, "races", "helgrind", [], workloads)
