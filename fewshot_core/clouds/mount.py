"""Where a sensor sits above the floor, as its owner states it."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.clouds.poses import OPTICAL_TO_BODY, pose
from fewshot_core.settings import Settings, read_settings


class Mount(Settings):
    axes: Literal["body", "optical"] = Field(description="body: x forward, z up. optical: z forward, y down.")
    height: float = Field(ge=-10, le=100, description="Metres above the floor.")
    pitch: float = Field(0.0, ge=-90, le=90, description="Degrees; positive looks down.")
    roll: float = Field(0.0, ge=-180, le=180, description="Degrees; positive lifts the left side.")

    def to_level(self) -> Floats:
        """From the axes of the sensor's data to a frame with z up from the floor."""
        body = pose([0, 0, self.height], Rotation.from_euler("xy", [self.roll, self.pitch], degrees=True))
        return body @ OPTICAL_TO_BODY if self.axes == "optical" else body


def read_mount(path: str | Path) -> Mount:
    return read_settings(Mount, Path(path).expanduser())
