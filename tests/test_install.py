"""The package as users install it: in a clean environment, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.radar import capture, made

from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.scenes.selection import middle_of
from fewshot_core.simulate.room import furnished_room

ROOT = Path(__file__).parents[1]
CORE_TESTS = [
    "clouds",
    "gestures",
    "library",
    "radar/test_decoder.py",
    "radar/test_recordings.py",
    "scenes",
    "test_calibration.py",
]


def run(*command, folder):
    """With nothing of this environment's Python or ROS."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("PYTHON", "PYTEST", "LD_", "_ROS", "AMENT"))
    }
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=kept, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def find_python(version):
    if not (program := shutil.which(f"python{version}")):
        return None
    asked = subprocess.run(
        [program, "-c", "import ensurepip, sys; print(sys.executable)"],
        env=os.environ | {"PYENV_VERSION": version},
        capture_output=True,
        text=True,
        check=False,
    )
    return asked.stdout.strip()


def install(python, folder, *requirements):
    run(python, "-m", "venv", "env", folder=folder)
    run(
        "env/bin/python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        *requirements,
        folder=folder,
    )
    assert "torch" not in run("env/bin/python", "-m", "pip", "list", folder=folder)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree's package, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "fewshot_core", folder / "fewshot_core")
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for words in [
        "init --quiet",
        "add .",
        "-c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m test",
    ]:
        run("git", *words.split(), folder=folder)
    return folder


def check_both_jobs(folder):
    def fewshot(*words):
        return run("env/bin/fewshot", *words, "--library", "my.db", folder=folder)

    room = furnished_room(1)
    (folder / "hail.dat").write_bytes(capture(made("hail", 3)))
    write_points(folder / "room.pcd", cloud_fields(room.cloud()))
    fewshot("gestures", "teach", "hail", "hail.dat")
    events = fewshot("gestures", "run", "hail.dat", "--picture", "hail.png").splitlines()
    assert [json.loads(line)["name"] for line in events] == ["hail"] * 3
    fewshot(
        "scenes",
        "teach",
        "sofa",
        "room.pcd",
        "--click",
        "{1},{0}".format(*middle_of(room.things == "sofa")),
    )
    found = json.loads(
        fewshot("scenes", "run", "room.pcd", "--out", "out.mcap", "--picture", "room.png")
    )
    assert found["points"] == pytest.approx(np.sum(room.things == "sofa"), rel=0.3)


def test_from_git_on_current_versions(source, tmp_path):
    install(find_python("3.12") or sys.executable, tmp_path, f"git+file://{source}")
    check_both_jobs(tmp_path)


def test_a_wheel_on_jetpack_6s_python_and_numpy(source, tmp_path):
    python = find_python("3.10") or pytest.skip("Python 3.10 is not installed")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source, folder=tmp_path)
    install(
        python, tmp_path, *tmp_path.glob("fewshot-*.whl"), "numpy~=1.21.5", "pytest", "hypothesis"
    )
    check_both_jobs(tmp_path)
    run(
        "env/bin/pytest",
        "--quiet",
        "-p",
        "no:cacheprovider",
        *(ROOT / "tests" / name for name in CORE_TESTS),
        folder=tmp_path,
    )
