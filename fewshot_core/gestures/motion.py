"""What one person does between two rests."""

from dataclasses import dataclass, field

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, middle

PAUSE = 0.19  # seconds of stillness after which a motion may be over
REST = 0.59  # seconds of stillness after which it is over
MIN_DURATION = 0.25  # seconds that a gesture takes
MAX_DURATION = 6.0  # seconds
MIN_ACTIVE_POINTS = 3  # in a frame that shows motion
MAX_FRAMES = 1000  # kept, even if the clock stands still
CENTRE_WINDOW = 0.65  # seconds of frames that give a person's present position
MAX_CENTRE_FRAMES = 20


@dataclass(eq=False)
class Motion:
    start: float
    end: float  # of the last frame that showed motion
    centre: Floats  # x and y of the person, of late
    frames: list[Floats] = field(default_factory=list)  # each [N, 5], in float64 for the time
    is_over: bool = False
    is_spoilt: bool = False  # by the sensor's own motion
    other_points: int = 0  # of other motions, in its active frames

    @property
    def duration(self) -> float:
        return self.end - self.start

    def points(self) -> Floats:
        points = np.concatenate(self.frames)
        end = max(self.end, points[0, TIME])
        return points[points[:, TIME] <= end]

    def position(self) -> Floats:
        return middle(self.points()[:, :3])

    def crowding(self) -> float:
        """0, unless more moves elsewhere than here. A scrap of a larger motion can mislead."""
        ratio = self.other_points / len(self.points())
        return float(np.log(max(ratio, 1)))

    def absorb(self, other: "Motion") -> None:
        self.other_points = max(self.other_points - len(other.points()), 0)
        self.frames = sorted(self.frames + other.frames, key=lambda frame: frame[0, TIME])
        self.centre = self.position()[:2]
        self.end = max(self.end, other.end)

    def add(self, time: float, points: Floats, other_points: int) -> None:
        self.frames.append(np.column_stack([points, np.full(len(points), time)]))
        oldest = time - MAX_DURATION - REST
        while self.frames[0][0, TIME] < oldest or len(self.frames) > MAX_FRAMES:
            del self.frames[0]
        if len(points) < MIN_ACTIVE_POINTS:
            return
        self.end = time
        self.other_points += other_points
        latest = self.frames[-MAX_CENTRE_FRAMES:]
        recent = [frame for frame in latest if frame[0, TIME] > time - CENTRE_WINDOW]
        self.centre = middle(np.concatenate(recent)[:, :2])
