"""Where up is: from TF, from a stated mount, or from the floor in view. Never from a frame's name."""

from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.floor import find_floor, guess_floor
from fewshot_core.geometry.mount import read_mount
from fewshot_core.geometry.transforms import TransformBuffer

FLOOR_FRAME = "fewshot_floor"  # the level frame's name in TF, where there is no fixed frame
NO_FLOOR = (
    "No floor is in view, so up is taken from the walls, and the lowest points for the floor."
    " For better labels, aim the sensor lower, or give a mount or a fixed frame."
)


class GravityAligner:
    """`patience` is the seconds to wait for TF: a live cloud often arrives before the transform of its time."""

    def __init__(
        self,
        transforms: TransformBuffer,
        fixed_frame: str = "",
        mount: str | Path | None = None,
        patience: float = 0.0,
    ) -> None:
        self.transforms, self.fixed_frame, self._patience = transforms, fixed_frame, patience
        self._mount = read_mount(mount) if mount else None
        self._floors: dict[str, Floats] = {}
        self.warning = ""

    @property
    def source(self) -> str:
        seen = "the walls in view" if self.warning else "the floor in view"
        return (
            f"TF to {self.fixed_frame}"
            if self.fixed_frame
            else "the mount"
            if self._mount
            else seen
        )

    @property
    def is_stated(self) -> bool:
        return bool(self.fixed_frame or self._mount)

    def stated(self, frame: str, time: float) -> Floats | None:
        """The pose into a frame with z up from the floor, if TF or a mount was given."""
        if self.fixed_frame:
            return self.transforms.lookup(self.fixed_frame, frame, time, self._patience)
        return self._mount.to_level() if self._mount else None

    def to_level(self, cloud: Floats, frame: str = "", time: float = 0.0) -> Floats:
        """While the floor is out of view, the sensor is taken to sit as it did when the floor was last seen."""
        if not np.isfinite(cloud[..., 0]).any():
            return self._floors.get(frame, np.eye(4))  # there is nothing to move
        if (pose := self.stated(frame, time)) is not None:
            return pose
        if (pose := find_floor(cloud)) is not None:
            self._floors = {frame: pose}
        if (pose := self._floors.get(frame)) is None and (pose := guess_floor(cloud)) is None:
            raise InputError(
                "The cloud has too few points to show which way is up. Give a mount or a fixed frame."
            )
        self.warning = "" if frame in self._floors else NO_FLOOR
        return pose
