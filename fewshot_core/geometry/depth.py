"""A depth image as an organised cloud."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError

FARTHEST = 1e4  # metres; more is damage


@dataclass(frozen=True)
class Camera:
    """A pinhole, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (
            np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() and self.fx > 0 and self.fy > 0
        ):
            raise InputError(
                f"The camera's focal lengths are {self.fx} and {self.fy}. Calibrate the camera."
            )

    @classmethod
    def of(cls, info: Any, shape: tuple[int, ...]) -> "Camera":
        """From a CameraInfo, for an image of this shape, whatever resolution it was calibrated at."""
        fx, _, cx, _, fy, cy = map(
            float, (info.k if hasattr(info, "k") else info.K)[:6]
        )  # ROS 1 has capitals
        down, across = shape[0] / (info.height or shape[0]), shape[1] / (info.width or shape[1])
        return cls(fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5)

    def resembles(self, other: "Camera") -> bool:
        return bool(np.allclose(astuple(self), astuple(other), rtol=0, atol=1))

    def project(self, xyz: Floats) -> Floats:
        """[..., 3] points in the optical frame as [..., 2] columns and rows."""
        x, y, z = np.moveaxis(xyz, -1, 0)
        with np.errstate(all="ignore"):
            return np.nan_to_num(
                np.stack([self.fx * x / z + self.cx, self.fy * y / z + self.cy], -1)
            ).clip(-1e6, 1e6)

    def unproject(self, depth: Floats) -> Floats:
        """[H, W] metres as [H, W, 3] in the optical frame (x right, y down, z forward); NaN without depth."""
        z = np.where((depth > 0) & (depth < FARTHEST), depth, np.nan).astype(np.float32)
        row, column = (np.arange(length, dtype=np.float32) for length in z.shape)
        return np.dstack(
            [(column - self.cx) / self.fx * z, (row[:, None] - self.cy) / self.fy * z, z]
        )
