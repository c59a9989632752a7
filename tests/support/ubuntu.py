"""A stand-in for Ubuntu with ROS 2 from apt, made of wheels.

The packages go into a scratch user folder of a real Python. As with apt's, that Python sees them,
and so does a venv on it only with --system-site-packages. ROS itself is always Jazzy.
"""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
# What a shell of this checkout must not hand down.
OWN_VARIABLES = (
    "PYTHON PYTEST VIRTUAL_ENV LD_ _ROS ROS_ AMENT COLCON CMAKE MAKE MFLAGS FASTRTPS".split()
)


@dataclass(frozen=True)
class Release:
    python: str
    ros: str
    packages: str  # in the versions that ros-*-desktop brings


UBUNTU_22_04 = Release(  # its PyYAML is 5.4.1, which pip cannot build
    python="3.10",
    ros="humble",
    packages="numpy==1.21.5 scipy==1.8.0 matplotlib==3.5.1 pillow==9.0.1 pyyaml==5.3.1 "
    "packaging==21.3 pyparsing==2.4.7 pytest==6.2.5 empy==3.3.4",
)
UBUNTU_24_04 = Release(  # its matplotlib is 3.6.3, which has no wheel for Python 3.12
    python="3.12",
    ros="jazzy",
    packages="numpy==1.26.4 scipy==1.11.4 matplotlib==3.7.3 pillow==10.2.0 pyyaml==6.0.1 "
    "packaging==24.0 pyparsing==3.1.1 pytest==7.4.4 empy==3.3.4",
)


def find_python(version):
    """Its real path, also if it is behind one of pyenv's shims. Empty if there is none."""
    program = shutil.which(f"python{version}")
    if not program:
        return ""
    asked = subprocess.run(
        [program, "-c", "import ensurepip, os, sys; print(os.path.realpath(sys.executable))"],
        env=os.environ | {"PYENV_VERSION": version},
        capture_output=True,
        text=True,
        check=False,
    )
    return asked.stdout.strip()


class Ubuntu:
    def __init__(self, release, python, folder):
        self.release = release
        self.home = folder
        self.prefix = folder / "usr"
        self.site_packages = self.prefix / f"lib/python{release.python}/site-packages"
        self.clone = folder / "fewshot"
        self._python = python

    def install(self):
        (self.prefix / "bin").mkdir(parents=True)
        (self.prefix / "bin/python3").symlink_to(self._python)
        self.pip_install(f"{self.release.packages} catkin_pkg -r {ROOT}/scripts/ros-wheels.txt")
        self._make_ros_sourceable()
        self.run_with_ros(
            f"cmake -S {ROOT}/scripts/tf2_msgs -B tf2 -DBUILD_TESTING=OFF"
            f" -DCMAKE_INSTALL_PREFIX={self.prefix} -DPython3_EXECUTABLE={self._python}"
            " && make -C tf2 install"
        )

    def pip_install(self, requirements):
        """Without --use-pep517, an old pip runs setup.py, which makes folders in the real home."""
        options = "--quiet --user --use-pep517 --break-system-packages"
        self.run(f"python3 -m pip install {options} {requirements}")

    def clone_from(self, checkout):
        """Its working tree, so that uncommitted changes are tested too."""
        self.clone.mkdir(exist_ok=True)
        leave_out = "--exclude=./.* --exclude=./ros2_ws/{build,install,log} --exclude=__pycache__"
        wanted = "./{fewshot_core,ros2_ws,launch,calibration,scripts,examples,tests,docs}"
        loose = "Makefile pyproject.toml README.md LICENSE NOTICE"
        self.run(f"tar -cC {checkout} {leave_out} {wanted} {loose} | tar -xC {self.clone}")

    def run(self, script, succeeds=True):
        """In a new shell, in the home folder. Returns all that it printed."""
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.home,
            env=self.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert (done.returncode == 0) == succeeds, f"{script}\n{done.stdout[-6000:]}"
        return done.stdout

    def run_with_ros(self, script, succeeds=True):
        return self.run(f". {self.prefix}/local_setup.bash && {script}", succeeds)

    def environment(self):
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(tuple(OWN_VARIABLES))
        }
        programs = [path for path in kept["PATH"].split(":") if not path.endswith(".venv/bin")]
        return kept | {
            "PATH": ":".join([str(self.prefix / "bin"), *programs]),
            "CMAKE_TOOLCHAIN_FILE": str(ROOT / "scripts/unity-build.cmake"),  # only to save time
            "PYTHONUSERBASE": str(self.prefix),
            "PIP_NO_COMPILE": "0",  # pip's way to say --no-compile
            "ROS_PYTHON_CHECK_FIELDS": "1",
        }

    def _make_ros_sourceable(self):
        """Undoes what the wheels do to work in a venv, and adds what apt's ROS has instead."""
        (self.site_packages / "ros_wheels_bootstrapper.pth").unlink()
        exports = f"{self.prefix}/share/*/cmake/export_*__rosidl_generator_pyExport.cmake"
        self.run(f"""sed -i 's|"/opt/python/[^"]*"|""|' {exports}""")
        libraries = [self.prefix / "lib", *self.site_packages.glob("ros_*.libs")]
        script = (
            f"export ROS_DISTRO={self.release.ros} AMENT_PREFIX_PATH={self.prefix}\n"
            f"export LD_LIBRARY_PATH={':'.join(map(str, libraries))}\n"
        )
        for shell in ("sh", "bash"):
            (self.prefix / f"local_setup.{shell}").write_text(script)
