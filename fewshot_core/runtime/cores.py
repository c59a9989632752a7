"""Keeps ONNX Runtime from aborting the program on an ARM board with cores switched off.

Its ARM builds from 1.20 on can index the cores that are present by those that are online. Several
of a Jetson's power modes switch cores off.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

from fewshot_core.errors import BackendError

CPU_FOLDER = Path("/sys/devices/system/cpu")
TRIAL_NETWORK = Path(__file__).parents[1] / "models/gestures/encoder.onnx"
TRIAL_PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import onnxruntime
onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
"""


def check_cores() -> str:
    """Which cores are online. Call it before ONNX Runtime is imported: an abort is not caught."""
    if not (CPU_FOLDER / "present").exists():
        return "not listed by this system"
    online = (CPU_FOLDER / "online").read_text().strip()
    present = (CPU_FOLDER / "present").read_text().strip()
    if online != present and _onnx_runtime_aborts():
        raise BackendError(
            f"Only CPU cores {online} of {present} are switched on, and this ONNX Runtime crashes"
            " unless all are. On a Jetson, choose a power mode with all cores: see the modes in"
            " /etc/nvpmodel.conf, run 'sudo nvpmodel -m NUMBER' and reboot. Elsewhere, run"
            f" 'sudo chcpu --enable {present}'."
        )
    return f"{online} of {present} are online"


@cache
def _onnx_runtime_aborts() -> bool:
    """Many builds do not mind, and a robot may need its low-power mode, so a child tries it."""
    command = [sys.executable, "-c", TRIAL_PROGRAM, str(TRIAL_NETWORK)]
    trial = subprocess.run(command, capture_output=True, check=False)
    return trial.returncode < 0  # ended by a signal
