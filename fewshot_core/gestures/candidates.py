"""A stretch of one person's motion that may be a gesture."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, middle
from fewshot_core.gestures.motion import Motion

TRAVEL_PARTS = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A snapshot: it does not change as the motion goes on."""

    motion: Motion  # the same in all candidates that are cut from one motion
    points: Floats  # [N, 5], on the stream's clock
    start: float
    end: float
    time: float  # of the frame at which it was spotted
    is_over: bool  # if not, the motion has only paused
    crowding: float

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def pause(self) -> float:
        return self.time - self.end

    def clip(self) -> Floats:
        clip = self.points.copy()
        clip[:, TIME] -= self.start
        return clip.astype(np.float32)

    def position(self) -> Floats:
        return middle(self.points[:, :3])

    def travel(self) -> float:
        """How far the person moved along the ground, in metres."""
        first, *_, last = np.array_split(self.points[:, :2], TRAVEL_PARTS)
        between_parts = float(np.linalg.norm(middle(last) - middle(first)))
        return between_parts * TRAVEL_PARTS / (TRAVEL_PARTS - 1)
