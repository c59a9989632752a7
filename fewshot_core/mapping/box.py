"""An upright box without a name."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats


@dataclass(frozen=True)
class Box:
    position: Floats  # [3] of its centre
    size: Floats  # [3] along its own axes
    yaw: float

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.size))

    @property
    def footprint(self) -> float:
        """Square metres."""
        return float(self.size[0] * self.size[1])

    def offsets(self, points: Floats) -> Floats:
        """[..., 3] metres by which points lie outside it, along its own axes."""
        cos = np.cos(self.yaw)
        sin = np.sin(self.yaw)
        own = (points - self.position) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return (abs(own) - self.size / 2).clip(0)
