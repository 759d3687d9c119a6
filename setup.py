"""Has CMake build libfootfall into the Python package. The rest is in pyproject.toml."""
import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_ext import build_ext
from wheel.bdist_wheel import bdist_wheel

ROOT = Path(__file__).resolve().parent
VERSION = re.findall(r"project\(footfall VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


class BuildLibrary(build_ext):
    def run(self) -> None:
        """FOOTFALL_BUILD may name a finished build to take the library from."""
        build = os.environ.get("FOOTFALL_BUILD", "")
        if not build:
            build = str(self.build_temp)
            self.cmake("-S", str(ROOT), "-B", build, "-DFOOTFALL_LIBRARY_ONLY=ON",
                       "-DCMAKE_BUILD_TYPE=Release")
            self.cmake("--build", build, "-j", str(len(os.sched_getaffinity(0))))
        package = self.get_finalized_command("build_py").get_package_dir("footfall")
        target = package if self.inplace else os.path.join(self.build_lib, "footfall")
        for component in "wheel", "helpers":
            self.cmake("--install", build, "--component", component, "--strip", "--prefix", target)

    def cmake(self, *arguments: str) -> None:
        try:
            subprocess.run(["cmake", *arguments], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SystemExit(f"{error}\nBuilding needs the packages of the group `build` in "
                             "packages.txt; see docs/install.md.") from None


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The library is loaded with ctypes, so it suits every version of Python."""
        return "py3", "none", super().get_tag()[2]


setup(
    version=VERSION,
    distclass=NativeDistribution,
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": AnyPythonWheel},
    options={"build": {"build_base": "build-python"}},  # build/ is CMake's
)
