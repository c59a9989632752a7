"""Where up is: from TF, from a stated mount, or from the floor in view. Never from a frame's name."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.clouds.floor import find_floor
from fewshot_core.clouds.mount import Mount
from fewshot_core.clouds.transforms import TransformBuffer
from fewshot_core.errors import InputError

TF_PATIENCE = 0.3  # seconds; a cloud often arrives before the transform of its time


class Leveller:
    def __init__(self, mount: Mount | None = None, fixed_frame: str = "") -> None:
        self._mount, self.fixed_frame, self.transforms = mount, fixed_frame, TransformBuffer()
        self._floors: dict[str, Floats] = {}

    @property
    def source(self) -> str:
        return f"TF to {self.fixed_frame}" if self.fixed_frame else "the mount" if self._mount else "the floor in view"

    @property
    def is_stated(self) -> bool:
        return bool(self.fixed_frame or self._mount)

    def stated(self, frame: str, time: float, patience: float = 0.0) -> Floats | None:
        """The pose into a frame with z up from the floor, if TF or a mount was given."""
        if self.fixed_frame:
            return self.transforms.lookup(self.fixed_frame, frame, time, patience)
        return self._mount.to_level() if self._mount else None

    def to_level(self, cloud: Floats, frame: str = "", time: float = 0.0) -> Floats:
        """While the floor is out of view, the sensor is taken to sit as it did when the floor was last seen."""
        if not np.isfinite(cloud[..., 0]).any():
            return np.eye(4)  # there is nothing to move
        if (pose := self.stated(frame, time, TF_PATIENCE)) is not None:
            return pose
        if (pose := find_floor(cloud)) is not None:
            self._floors = {frame: pose}
        if frame not in self._floors:
            raise InputError(
                "No floor is in view, so up is unknown. Aim the sensor lower, or give a mount or fixed_frame."
            )
        return self._floors[frame]
