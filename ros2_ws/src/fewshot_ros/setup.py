import sys
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "fewshot_ros"
REPOSITORY = Path(__file__).resolve().parent.parent.parent.parent
NODES_PYTHON = REPOSITORY / ".venv/bin/python"


def shared(folder: str) -> tuple[str, list[str]]:
    """The folder is a link, as colcon mishandles a path that leaves the package."""
    files = sorted(str(path) for path in Path(folder).glob("*.*"))
    if not files:
        raise SystemExit(
            f"{PACKAGE} installs {folder}/ from the fewshot repository. Build it in a whole clone."
        )
    return f"share/{PACKAGE}/{folder}", files


# The executables get this Python in their first line, whichever Python runs colcon.
if NODES_PYTHON.exists():
    sys.executable = str(NODES_PYTHON)

setup(
    name=PACKAGE,
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        shared("launch"),
        shared("calibration"),
    ],
    entry_points={
        "console_scripts": [
            "radar = fewshot_ros.main:radar",
            "gestures = fewshot_ros.main:gestures",
            "segmentation = fewshot_ros.main:segmentation",
            "demo = fewshot_ros.demo:main",
            "replay = fewshot_ros.replay:main",
            "plan_launch = fewshot_ros.launching.plan:main",
        ]
    },
)
