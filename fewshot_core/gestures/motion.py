"""What one person does between two rests."""

from dataclasses import dataclass, field

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, middle

PAUSE, REST = 0.19, 0.59  # seconds of stillness after which a motion may be over, and is over
SHORTEST, LONGEST = 0.25, 6.0  # seconds that a gesture takes
ACTIVE_POINTS = 3  # in a frame that shows motion
MOST_FRAMES = 1000  # kept, even if the clock stands still
RECENT = 0.65  # seconds


@dataclass(eq=False)
class Motion:
    frames: list[Floats] = field(
        default_factory=list
    )  # each [N, 5], in float64 for the sake of the time
    start: float = 0.0
    end: float = 0.0  # of the last frame that showed motion
    centre: Floats = field(default_factory=lambda: np.zeros(2))  # on the ground, of late
    over: bool = False
    spoilt: bool = False
    others: int = 0  # points of other motions in its active frames

    @property
    def duration(self) -> float:
        return self.end - self.start

    def points(self) -> Floats:
        points = np.concatenate(self.frames)
        return points[points[:, TIME] <= max(self.end, points[0, TIME])]

    def clip(self) -> Floats:
        return (self.points() - [0, 0, 0, 0, self.start]).astype(np.float32)

    def place(self) -> Floats:
        return middle(self.points()[:, :3])

    def travel(self) -> float:
        """How far the person moved along the ground."""
        first, *_, last = (middle(part[:, :2]) for part in np.array_split(self.points(), 4))
        return float(np.linalg.norm(last - first)) * 4 / 3

    def crowding(self) -> float:
        """0, unless more moves elsewhere than here. Scraps of a larger motion can look like a quick gesture."""
        return float(np.log(max(self.others / len(self.points()), 1)))

    def absorb(self, other: "Motion") -> None:
        self.others = max(self.others - len(other.points()), 0)
        self.frames = sorted(self.frames + other.frames, key=lambda frame: frame[0, TIME])
        self.end, self.centre = max(self.end, other.end), self.place()[:2]

    def add(self, time: float, points: Floats, others: int) -> None:
        self.frames.append(np.column_stack([points, np.full(len(points), time)]))
        while self.frames[0][0, TIME] < time - LONGEST - REST or len(self.frames) > MOST_FRAMES:
            del self.frames[0]
        if len(points) >= ACTIVE_POINTS:
            self.end, self.others = time, self.others + others
            recent = [frame for frame in self.frames[-20:] if frame[0, TIME] > time - RECENT]
            self.centre = middle(np.concatenate(recent)[:, :2])
