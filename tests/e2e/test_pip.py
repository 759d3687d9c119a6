"""pip makes a wheel from a git URL, and installs it. tests/real builds the library afresh too."""
import pytest
from pip_support import OFFLINE, check_installed, checkout
from support import BUILD, run

pytestmark = pytest.mark.unsanitized
PYTHON = "/usr/bin/python3"


def test_a_wheel_from_a_git_url(tmp_path, trace):
    url = f"git+file://{checkout(tmp_path / 'checkout')}"
    run(PYTHON, "-m", "pip", "wheel", *OFFLINE, "-w", tmp_path, url, timeout=300,
        env={"FOOTFALL_BUILD": str(BUILD)})
    (wheel,) = tmp_path.glob("footfall-*-py3-none-linux_x86_64.whl")
    run(PYTHON, "-m", "pip", "install", *OFFLINE, "--target", tmp_path / "site", wheel)
    check_installed(PYTHON, tmp_path / "site", trace, level="replay",
                    env={"PYTHONPATH": str(tmp_path / "site")})
