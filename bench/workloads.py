"""The commands of workloads/, and their inputs."""
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "workloads"
ENVIRONMENT = {"LC_ALL": "C", "PYTHONHASHSEED": "0"}
COMMANDS = {
    name: command
    for name, *command in map(str.split, (FOLDER / "workloads.tsv").read_text().splitlines())
}


def make_inputs(folder: Path) -> Path:
    subprocess.run([sys.executable, FOLDER / "make-inputs.py", folder], check=True)
    return folder
