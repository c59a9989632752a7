"""The command that checks an installation."""

import importlib
import logging
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from serial.tools.list_ports import comports

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.cli import options
from fewshot_core.cli.common import existing
from fewshot_core.cli.gpu_report import gpu_report
from fewshot_core.errors import BackendError, FewshotError
from fewshot_core.gestures.card import GestureCard
from fewshot_core.library.store import Library
from fewshot_core.radar.ports import BRIDGES, NO_PERMISSION
from fewshot_core.runtime.backends import BACKENDS, open_engine
from fewshot_core.runtime.cores import check_cores
from fewshot_core.runtime.engine import Backend
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.simulate.room import furnished_room
from fewshot_core.wording import counted

JETSON_RELEASE_FILE = Path("/etc/nv_tegra_release")
MIN_FREE_BYTES = 100_000_000
MIN_TAUGHT_SHARE_FOUND = 0.5  # of a thing's points, in the very view that taught it

GpuReport = Annotated[
    bool,
    typer.Option(
        "--gpu", help="Build every engine, compare the GPU with the CPU, and print a report."
    ),
]


class Absent(FewshotError):
    """Something that not every user needs."""


def doctor(library: options.Library = None, gpu: GpuReport = False) -> None:
    """Check the CPU, ROS and its launch, serial ports, the GPU, the models and the library."""
    if gpu:
        raise typer.Exit(not gpu_report())

    logging.getLogger("fewshot_core").setLevel(logging.ERROR)
    checks: dict[str, Callable[[], str]] = {
        "cores": check_cores,
        "ROS": _ros,
        "serial": _serial,
        "GPU": _gpu,
        "TensorRT": partial(_gpu_backend, "tensorrt"),
        "PyTorch": partial(_gpu_backend, "torch"),
        "models": _models,
        "library": partial(_library, library),
    }
    passed = [_report(name, check) for name, check in checks.items()]
    if not all(passed):
        raise typer.Exit(1)


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        finding = check()
        state = "ok"
    except Absent as absence:
        finding = str(absence)
        state = "absent"
    except (FewshotError, OSError) as error:
        finding = str(error)
        state = "FAILED"
    print(f"{name:<9}{state:<7}{finding}", flush=True)
    return state != "FAILED"


def _ros() -> str:
    _check_ros_imports()
    _check_nodes_python()
    _check_launch_files()
    release = os.environ.get("ROS_DISTRO", "ROS 2")
    domain = os.environ.get("ROS_DOMAIN_ID", "0")
    return f"{release}, domain {domain}; the launch files load, and the nodes' Python has fewshot"


def _check_ros_imports() -> None:
    remedies = {
        "rclpy": "Source /opt/ros/DISTRO/setup.bash, run 'make setup', source scripts/ros-env.sh.",
        "fewshot_msgs.srv": "Run 'make setup', then source scripts/ros-env.sh.",
        "fewshot_ros.segmentation.node": (
            "Run 'rosdep install --from-paths ros2_ws/src --ignore-src' and 'make setup'."
        ),
    }
    for module, remedy in remedies.items():
        try:
            importlib.import_module(module)
        except ImportError as error:
            finding = Absent if module == "rclpy" else FewshotError
            raise finding(f"{error}: only files can be used. {remedy}") from error


def _check_nodes_python() -> None:
    """It need not be the Python that runs this command."""
    from fewshot_ros.launching.planner import LaunchError, Request, ask_for_plan

    nodes = ["radar", "gestures", "segmentation"]
    try:
        ask_for_plan(Request(nodes=nodes, arguments={}, outer_namespace="/"))
    except LaunchError as error:
        raise FewshotError(str(error)) from error


def _check_launch_files() -> None:
    """`ros2` runs on a third Python, the system's."""
    if not shutil.which("ros2"):
        raise Absent(
            "The nodes run, but there is no 'ros2' command. "
            "Install ROS 2, source it and run 'make setup'."
        )
    loaded = _run("ros2", "launch", "--show-args", "fewshot_ros", "fewshot.launch.py")
    if loaded.returncode:
        cause = loaded.stdout.strip().rpartition("\n")[2]
        raise FewshotError(
            f"'ros2 launch' cannot load fewshot.launch.py ({cause}). "
            "Run 'make setup', then source scripts/ros-env.sh."
        )


def _serial() -> str:
    """It opens no port, as a node may be using them."""
    ports = sorted(port.device for port in comports() if (port.vid, port.pid) in BRIDGES)
    if not ports:
        raise Absent("No TI board is on USB. For gestures, plug one in with a data cable.")
    for port in ports:
        if not os.access(port, os.R_OK | os.W_OK):
            raise FewshotError(NO_PERMISSION.format(path=port))
    return f"{', '.join(ports)}; 'fewshot radar check' tests the board"


def _gpu() -> str:
    if JETSON_RELEASE_FILE.exists():
        return "a Jetson's"
    if not shutil.which("nvidia-smi"):
        raise Absent(
            "No NVIDIA driver, so the CPU does the work. If there is a GPU, install its driver."
        )
    listed = _run("nvidia-smi", "--list-gpus")
    if listed.returncode:
        raise FewshotError(
            f"nvidia-smi fails: {listed.stdout.strip()} Reboot, or reinstall the driver."
        )
    return "; ".join(line.partition(" (")[0] for line in listed.stdout.splitlines())


def _gpu_backend(backend: Backend) -> str:
    try:
        version = BACKENDS[backend].version()
    except BackendError as error:
        raise Absent(f"{error}. Another back end does the work.") from error
    try:
        open_engine(ModelFolder(GestureCard).network("encoder"), backend)
    except BackendError as error:
        raise FewshotError(
            f"{error} See docs/backends.md; until then another back end does the work."
        ) from error
    return f"{version} runs a network, and agrees with the CPU"


def _models() -> str:
    gestures = GestureRecognizer(builtin=True, backend="cpu")
    segmenter = Segmenter(backend="cpu", sensor="camera")
    room = furnished_room(0)
    sofa = room.things == "sofa"
    segmenter.teach("sofa", room.cloud(), sofa)
    found = segmenter.segment(room.cloud()).labels == 1
    if found[sofa].mean() < MIN_TAUGHT_SHARE_FOUND:
        raise FewshotError(
            "The scene model gives wrong labels. Reinstall fewshot and ONNX Runtime."
        )
    if segmenter.known.model.warning:
        raise Absent(segmenter.known.model.warning)
    return f"both run, with DINOv2 and {len(gestures.classes)} ready-made gestures"


def _library(given: Path | None) -> str:
    path = existing(given)
    if not path.exists():
        return f"nothing is taught yet; it will be {path}"
    gestures = _count_whole_classes("gestures", path)
    things = _count_whole_classes("scenes", path)
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise FewshotError(
            f"{path} or its folder is read-only, so nothing can be taught. Make both writable."
        )
    if shutil.disk_usage(path).free < MIN_FREE_BYTES:
        raise FewshotError(f"The disk of {path} is nearly full. Free some space.")
    return f"{path} is whole, with {counted(gestures, 'gesture')} and {counted(things, 'thing')}"


def _count_whole_classes(kind: str, path: Path) -> int:
    """Reading a damaged example raises."""
    with closing(Library(kind, path)) as library:
        classes = library.classes()
        for taught in classes:
            for number in taught.examples:
                library.example(number)
    return len(classes)


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    """With what it wrote to either stream in `stdout`."""
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
