"""Where a sensor sits above the floor, as its owner states it or `fewshot calibrate` finds it."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import OPTICAL_TO_BODY, pose
from fewshot_core.settings import Settings, check_settings, read_settings

SensorAxes = Literal["body", "optical"]
DECIMALS = 3


class Mount(Settings):
    axes: SensorAxes = Field(description="body: x forward, z up. optical: z forward, y down.")
    height: float = Field(ge=-10, le=15, description="Metres above the floor.")
    pitch: float = Field(0.0, ge=-90, le=90, description="Degrees; positive looks down.")
    roll: float = Field(0.0, ge=-180, le=180, description="Degrees; positive lifts the left side.")
    x: float = Field(0.0, ge=-15, le=15, description="Metres ahead of the robot's other sensor.")
    y: float = Field(0.0, ge=-15, le=15, description="Metres to its left.")
    yaw: float = Field(0.0, ge=-180, le=180, description="Degrees; positive looks to its left.")

    @model_validator(mode="before")
    @classmethod
    def _in_any_letter_case(cls, values: dict[Any, Any]) -> dict[str, Any]:
        return {str(key).lower(): _lowered(value) for key, value in values.items()}

    @classmethod
    def above(cls, up: Floats, height: float, axes: SensorAxes) -> "Mount":
        """`up` is in the axes of the sensor's data."""
        if axes == "optical":
            up = OPTICAL_TO_BODY[:3, :3] @ up
        x, y, z = up
        pitch = np.degrees(np.arctan2(-x, np.hypot(y, z)))
        roll = np.degrees(np.arctan2(y, z))
        return cls._rounded(axes, height=height, pitch=pitch, roll=roll)

    @classmethod
    def at(cls, body_pose: Floats) -> "Mount":
        """`body_pose` is that of the sensor's body in a level frame."""
        roll, pitch, yaw = Rotation.from_matrix(body_pose[:3, :3]).as_euler("xyz", degrees=True)
        x, y, z = body_pose[:3, 3]
        return cls._rounded("body", height=z, pitch=pitch, roll=roll, x=x, y=y, yaw=yaw)

    @classmethod
    def _rounded(cls, axes: SensorAxes, **values: float) -> "Mount":
        rounded = {key: round(float(value), DECIMALS) for key, value in values.items()}
        return check_settings(cls, {"axes": axes, **rounded}, "the sensor's pose")

    def to_level(self) -> Floats:
        """From the axes of the sensor's data to a frame with z up from the floor."""
        rotation = Rotation.from_euler("xyz", [self.roll, self.pitch, self.yaw], degrees=True)
        body_pose = pose([self.x, self.y, self.height], rotation)
        if self.axes == "optical":
            return body_pose @ OPTICAL_TO_BODY
        return body_pose

    def as_yaml(self) -> str:
        lines = []
        for key, value in self.model_dump(exclude_unset=True).items():
            setting = f"{key}: {value}"
            lines.append(f"{setting:<16}# {Mount.model_fields[key].description}\n")
        return "".join(lines)


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def read_mount(path: str | Path) -> Mount:
    return read_settings(Mount, Path(path).expanduser())
