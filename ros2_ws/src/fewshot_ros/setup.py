from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "fewshot_ros"


def from_repository(folder: str) -> tuple[str, list[str]]:
    files = sorted(
        str(path) for path in Path("../../..", folder).glob("*.*")
    )  # colcon takes only relative paths
    if not files:
        raise SystemExit(
            f"{PACKAGE} installs {folder}/ from the fewshot repository. Build it in a whole checkout."
        )
    return f"share/{PACKAGE}/{folder}", files


setup(
    name=PACKAGE,
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        from_repository("launch"),
        from_repository("calibration"),
    ],
    entry_points={
        "console_scripts": [
            *(f"{name} = {PACKAGE}.main:{name}" for name in ("radar", "gestures", "segmentation")),
            *(f"{name} = {PACKAGE}.{name}:main" for name in ("demo", "replay")),
        ]
    },
)
