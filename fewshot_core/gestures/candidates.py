"""A stretch of one person's motion that may be a gesture."""

from dataclasses import dataclass, replace

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, VELOCITY, middle
from fewshot_core.gestures.motion import MAX_DURATION, MIN_DURATION, PAUSE, Motion

MIN_POINTS = 15  # in a gesture
MIN_STROKE = 0.12  # metres, out and back each, by the mean Doppler of all moving points


@dataclass(frozen=True, eq=False)
class Candidate:
    """A snapshot: it does not change as the motion goes on."""

    motion: Motion  # the same in all candidates that are cut from one motion
    performer: int
    points: Floats  # [N, 5], on the stream's clock
    active: Floats  # the times of the frames that show motion
    time: float  # of the frame at which it was spotted
    is_over: bool = False  # if not, the motion has only paused
    crowding: float = 0.0  # 0, unless more moves elsewhere; a scrap of that can mislead
    follows_walk: bool = False

    @property
    def start(self) -> float:
        return float(self.active[0])

    @property
    def end(self) -> float:
        return float(self.active[-1])

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def pause(self) -> float:
        return self.time - self.end

    @property
    def has_gesture_size(self) -> bool:
        return len(self.points) >= MIN_POINTS and MIN_DURATION <= self.duration <= MAX_DURATION

    def clip(self) -> Floats:
        clip = self.points.copy()
        clip[:, TIME] -= self.start
        return clip.astype(np.float32)

    def position(self) -> Floats:
        return middle(self.points[:, :3])

    def after(self, time: float) -> "Candidate | None":
        active = self.active[self.active > time]
        if len(active) == len(self.active):
            return self
        if not len(active):
            return None
        return replace(self, points=self.points[self.points[:, TIME] >= active[0]], active=active)

    def split(self, time: float) -> "tuple[Candidate, Candidate]":
        """At one of the active frames but the last. The first part is over, as more follows."""
        first_points = self.points[self.points[:, TIME] <= time]
        first = replace(
            self, points=first_points, active=self.active[self.active <= time], is_over=True
        )
        second = self.after(time)
        assert second is not None
        return first, second

    def pauses(self) -> list[float]:
        """The times at which it paused on the way, the longest pause first."""
        gaps = np.diff(self.active)
        longest_first = np.argsort(-gaps.round(2), kind="stable")
        return [float(self.active[gap]) for gap in longest_first if gaps[gap] > PAUSE]

    def turning_point(self) -> float | None:
        """The time at which a movement towards or away from the sensor turns back, if it does."""
        points = self.points[np.isin(self.points[:, TIME], self.active)]
        frames = np.searchsorted(self.active, points[:, TIME])
        velocities = np.bincount(frames, points[:, VELOCITY]) / np.bincount(frames)
        travel = np.cumsum(velocities) * np.median(np.diff(self.active))
        turn = int(abs(travel - travel[-1] / 2).argmax())
        out = travel[turn]
        back = travel[-1] - travel[turn]
        if out * back < 0 and min(abs(out), abs(back)) > MIN_STROKE:
            return float(self.active[turn])
        return None
