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

import typer
from serial.tools.list_ports import comports

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.cli import options
from fewshot_core.cli.common import existing
from fewshot_core.errors import BackendError, FewshotError
from fewshot_core.gestures.card import GestureCard
from fewshot_core.library.store import Library
from fewshot_core.radar.ports import BRIDGES, NO_PERMISSION
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.runtime.tensorrt import gpu_libraries
from fewshot_core.simulate.room import furnished_room

JETSON = Path("/etc/nv_tegra_release")


class Absent(FewshotError):
    """Something that not every user needs."""


def doctor(library: options.Library = None) -> None:
    """Check ROS, serial ports, the GPU, TensorRT, the models and the library."""
    logging.getLogger("fewshot_core").setLevel(logging.ERROR)
    checks: dict[str, Callable[[], str]] = {
        "ROS": _ros,
        "serial": _serial,
        "GPU": _gpu,
        "TensorRT": _tensorrt,
        "models": _models,
        "library": partial(_library, library),
    }
    failed = False
    for name, check in checks.items():
        try:
            state, finding = "ok", check()
        except Absent as absence:
            state, finding = "absent", str(absence)
        except (FewshotError, OSError) as error:
            state, finding, failed = "FAILED", str(error), True
        print(f"{name:<9}{state:<7}{finding}", flush=True)
    raise typer.Exit(failed)


def _ros() -> str:
    remedies = {
        "rclpy": "Source /opt/ros/DISTRO/setup.bash, run 'make setup', then source scripts/ros-env.sh.",
        "fewshot_msgs.srv": "Run 'make setup', then source scripts/ros-env.sh.",
        "fewshot_ros.segmentation.node": "Run 'rosdep install --from-paths ros2_ws/src --ignore-src' and 'make setup'.",
    }
    for module, remedy in remedies.items():
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise (Absent if module == "rclpy" else FewshotError)(
                f"{error}: only files can be used. {remedy}"
            ) from error
    if not shutil.which("ros2"):
        raise Absent(
            "The nodes run, but there is no 'ros2' command. Install ROS 2, source it and run 'make setup'."
        )
    return f"{os.environ.get('ROS_DISTRO', 'ROS 2')}, domain {os.environ.get('ROS_DOMAIN_ID', 0)}"


def _serial() -> str:
    """It opens no port, as a node may be using them."""
    if not (ports := sorted(port.device for port in comports() if (port.vid, port.pid) in BRIDGES)):
        raise Absent("No TI board is on USB. For gestures, plug one in with a data cable.")
    for port in ports:
        if not os.access(port, os.R_OK | os.W_OK):
            raise FewshotError(NO_PERMISSION.format(path=port))
    return f"{', '.join(ports)}; 'fewshot radar check' tests the board"


def _gpu() -> str:
    if JETSON.exists():
        return "a Jetson's"
    if not (program := shutil.which("nvidia-smi")):
        raise Absent(
            "No NVIDIA driver, so the CPU does the work. If there is a GPU, install its driver."
        )
    listed = subprocess.run([program, "--list-gpus"], capture_output=True, text=True, check=False)
    if listed.returncode:
        raise FewshotError(
            f"nvidia-smi fails: {(listed.stdout + listed.stderr).strip()} Reboot, or reinstall the driver."
        )
    return "; ".join(line.partition(" (")[0] for line in listed.stdout.splitlines())


def _tensorrt() -> str:
    try:
        version = gpu_libraries()[0].__version__
    except BackendError as error:
        raise Absent(f"{error}. ONNX Runtime does the work.") from error
    try:
        open_engine(ModelFolder(GestureCard).network("encoder"), "tensorrt")
    except BackendError as error:
        raise FewshotError(
            f"{error} See docs/backends.md; until then ONNX Runtime does the work."
        ) from error
    return f"{version} builds a network, and agrees with the CPU"


def _models() -> str:
    gestures = GestureRecognizer(builtin=True, backend="cpu")
    segmenter = Segmenter(backend="cpu")
    room = furnished_room(0)
    segmenter.teach("sofa", room.cloud(), room.things == "sofa")
    if (segmenter.segment(room.cloud()).labels[room.things == "sofa"] == 1).mean() < 0.5:
        raise FewshotError(
            "The scene model gives wrong labels. Reinstall fewshot and ONNX Runtime."
        )
    if segmenter.encoders.warning:
        raise Absent(segmenter.encoders.warning)
    return f"both run, with DINOv2 and {len(gestures.classes)} ready-made gestures"


def _library(given: Path | None) -> str:
    if not (path := existing(given)).exists():
        return f"nothing is taught yet; it will be {path}"
    counts = []
    for kind in ("gestures", "scenes"):
        with closing(Library(kind, path)) as library:
            for taught in (classes := library.classes()):
                for number in taught.examples:
                    library.example(number)
        counts.append(len(classes))
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise FewshotError(
            f"{path} or its folder is read-only, so nothing can be taught. Make both writable."
        )
    if shutil.disk_usage(path).free < 100_000_000:
        raise FewshotError(f"The disk of {path} is nearly full. Free some space.")
    return f"{path} is whole, with {counts[0]} gestures and {counts[1]} things"
