"""pip builds the library from nothing, into a virtual environment."""
import pytest
from pip_support import OFFLINE, check_installed, checkout
from support import run


@pytest.mark.parametrize("scheme", ["", "git+file://"], ids=["checkout", "git"])
def test_install(tmp_path, trace, scheme):
    run("/usr/bin/python3", "-m", "venv", "--system-site-packages", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", *OFFLINE, f"{scheme}{checkout(tmp_path / 'checkout')}",
        env={"FOOTFALL_BUILD": ""}, timeout=1200)
    check_installed(python, tmp_path / "venv", trace, level="replay")
