"""Where a sensor sits above the floor, as its owner states it or `fewshot calibrate` finds it."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import OPTICAL_TO_BODY, pose
from fewshot_core.settings import Settings, check_settings, read_settings

Axes = Literal["body", "optical"]


class Mount(Settings):
    axes: Axes = Field(description="body: x forward, z up. optical: z forward, y down.")
    height: float = Field(ge=-10, le=15, description="Metres above the floor.")
    pitch: float = Field(0.0, ge=-90, le=90, description="Degrees; positive looks down.")
    roll: float = Field(0.0, ge=-180, le=180, description="Degrees; positive lifts the left side.")
    x: float = Field(0.0, ge=-15, le=15, description="Metres ahead of the robot's other sensor.")
    y: float = Field(0.0, ge=-15, le=15, description="Metres to its left.")
    yaw: float = Field(0.0, ge=-180, le=180, description="Degrees; positive looks to its left.")

    @model_validator(mode="before")
    @classmethod
    def _in_any_letter_case(cls, values: dict[Any, Any]) -> dict[str, Any]:
        return {
            str(key).lower(): value.lower() if isinstance(value, str) else value
            for key, value in values.items()
        }

    @classmethod
    def above(cls, up: Floats, height: float, axes: Axes) -> "Mount":
        """`up` is in the axes of the sensor's data."""
        x, y, z = OPTICAL_TO_BODY[:3, :3] @ up if axes == "optical" else up
        return cls._rounded(
            axes,
            height=height,
            pitch=np.degrees(np.arctan2(-x, np.hypot(y, z))),
            roll=np.degrees(np.arctan2(y, z)),
        )

    @classmethod
    def at(cls, place: Floats) -> "Mount":
        """`place` is the pose of the sensor's body in a level frame."""
        (roll, pitch, yaw) = Rotation.from_matrix(place[:3, :3]).as_euler("xyz", degrees=True)
        (x, y, z) = place[:3, 3]
        return cls._rounded("body", height=z, pitch=pitch, roll=roll, x=x, y=y, yaw=yaw)

    @classmethod
    def _rounded(cls, axes: Axes, **values: float) -> "Mount":
        return check_settings(
            cls,
            {"axes": axes} | {key: round(float(value), 3) for key, value in values.items()},
            "the sensor's place",
        )

    def to_level(self) -> Floats:
        """From the axes of the sensor's data to a frame with z up from the floor."""
        body = pose(
            [self.x, self.y, self.height],
            Rotation.from_euler("xyz", [self.roll, self.pitch, self.yaw], degrees=True),
        )
        return body @ OPTICAL_TO_BODY if self.axes == "optical" else body

    def as_yaml(self) -> str:
        stated = self.model_dump(exclude_unset=True)
        return "".join(
            f"{f'{key}: {value}':<16}# {Mount.model_fields[key].description}\n"
            for key, value in stated.items()
        )


def read_mount(path: str | Path) -> Mount:
    return read_settings(Mount, Path(path).expanduser())
