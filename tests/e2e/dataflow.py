"""Runs check_dataflow, of tests/dataflow."""
from support import BUILD, run


def check_dataflow(trials, *arguments, **options):
    """Asserts that no form disagrees. Returns how many agree, and those that cannot run here."""
    tool = BUILD / "tests" / "bin" / "check_dataflow"
    result = run(tool, trials, *arguments, status=None, **options)
    *lines, counts = result.stdout.splitlines() or [""]
    not_run = [line.partition(": ")[2] for line in lines if line.startswith("cannot run: ")]
    assert result.returncode == 0, result.stdout + result.stderr
    print(counts)
    return int(counts.split()[0]), not_run
