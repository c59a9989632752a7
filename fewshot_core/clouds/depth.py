"""Depth and colour images as an organised cloud."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError


@dataclass(frozen=True)
class Camera:
    """A pinhole, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() and self.fx > 0 and self.fy > 0):
            raise InputError(f"The camera's focal lengths are {self.fx} and {self.fy}. Calibrate the camera.")

    def unproject(self, depth: Floats) -> Floats:
        """[H, W] metres as [H, W, 3] in the optical frame (x right, y down, z forward); NaN without depth."""
        z = np.where(np.isfinite(depth) & (depth > 0), depth, np.nan).astype(np.float32)
        row, column = (np.arange(length, dtype=np.float32) for length in z.shape)
        return np.dstack([(column - self.cx) / self.fx * z, (row[:, None] - self.cy) / self.fy * z, z])


def with_colour(xyz: Floats, colours: Floats) -> Floats:
    """Join [H, W, 3] points with an aligned image of any resolution."""
    height, width = xyz.shape[:2]
    if colours.shape[:2] != (height, width):
        image = Image.fromarray((colours * 255).round().astype(np.uint8))
        colours = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) / 255
    return np.dstack([xyz, colours]).astype(np.float32)
