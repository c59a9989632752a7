"""Decides which way is up: by TF, a stated mount or the floor in view, never by a frame's name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.floor import find_floor, guess_floor, is_level_already
from fewshot_core.geometry.mount import read_mount
from fewshot_core.geometry.transforms import TransformBuffer

FLOOR_FRAME = "fewshot_floor"  # the level frame's name in TF, where there is no fixed frame
NO_FLOOR = (
    "No floor is in view, so up is taken from the walls, and the lowest points for the floor."
    " For better labels, aim the sensor lower, or give a mount or a fixed frame."
)


@dataclass(frozen=True)
class Alignment:
    """How one cloud is levelled."""

    pose: Floats  # from the sensor's frame to one with z up from the floor
    source: str  # completes "Up is from ..."
    warning: str = ""
    to_fixed: Floats | None = None  # from the sensor's frame to the fixed frame, if there is one


class GravityAligner:
    """Levels the clouds of one sensor. `source` and `warning` are those of the latest cloud.

    `timeout` is the seconds to wait for TF: a live cloud often arrives before its transform.
    """

    def __init__(
        self,
        transforms: TransformBuffer | None = None,
        fixed_frame: str = "",
        mount: str | Path | None = None,
        timeout: float = 0.0,
    ) -> None:
        self.transforms = transforms or TransformBuffer()
        self.fixed_frame = fixed_frame
        self._mount = read_mount(mount) if mount else None
        self._timeout = timeout
        self._floors: dict[str, Floats] = {}
        self.source = self._stated_source() or "the floor in view"
        self.warning = ""

    @property
    def is_stated(self) -> bool:
        return bool(self.fixed_frame or self._mount)

    def stated(self, frame: str, time: float) -> Floats | None:
        """The sensor's pose as TF or the mount gives it, unchecked. None if there is neither."""
        if self.fixed_frame:
            return self.transforms.lookup(self.fixed_frame, frame, time, self._timeout)
        if self._mount:
            return self._mount.to_level()
        return None

    def align(self, cloud: Floats, frame: str = "", time: float = 0.0) -> Alignment:
        if not np.isfinite(cloud[..., 0]).any():
            return Alignment(self._floors.get(frame, np.eye(4)), self.source)
        alignment = self._decide(cloud, frame, time)
        self.source = alignment.source
        self.warning = alignment.warning
        return alignment

    def to_level(self, cloud: Floats, frame: str = "", time: float = 0.0) -> Floats:
        """The pose from the sensor's frame to one with z up from the floor."""
        return self.align(cloud, frame, time).pose

    def _decide(self, cloud: Floats, frame: str, time: float) -> Alignment:
        stated = self.stated(frame, time)
        if stated is not None:
            to_fixed = stated if self.fixed_frame else None
            return Alignment(stated, self._stated_source(), to_fixed=to_fixed)
        if is_level_already(cloud):
            return Alignment(np.eye(4), "the cloud's own frame, which is level already")
        pose = find_floor(cloud)
        if pose is not None:
            self._floors = {frame: pose}
            return Alignment(pose, "the floor in view")
        if frame in self._floors:
            return Alignment(self._floors[frame], "the floor as it was last seen")
        pose = guess_floor(cloud)
        if pose is None:
            raise InputError(
                "The cloud has too few points to show which way is up."
                " Give a mount or a fixed frame."
            )
        return Alignment(pose, "the walls in view", NO_FLOOR)

    def _stated_source(self) -> str:
        if self.fixed_frame:
            return f"TF to {self.fixed_frame}"
        return "the mount" if self._mount else ""
