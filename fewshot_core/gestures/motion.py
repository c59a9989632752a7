"""What one person does between two rests."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, VELOCITY, middle

PAUSE = 0.19  # seconds of stillness after which a motion may be over
REST = 0.59  # seconds of stillness after which it is over
MIN_DURATION = 0.19  # seconds that a gesture takes: three frames at 10 Hz
MAX_DURATION = 6.0  # seconds
MIN_ACTIVE_POINTS = 3  # in a frame that shows motion
HISTORY = MAX_DURATION + 2.0  # seconds of frames that are kept: a gesture and the walk before it
MAX_FRAMES = 1000  # kept, even if the clock stands still
CENTRE_WINDOW = 0.65  # seconds of frames that give a person's present position
MAX_CENTRE_FRAMES = 20


@dataclass(eq=False)
class Motion:
    start: float
    end: float  # of the last frame that showed motion
    centre: Floats  # x and y of the person, of late
    origin: Floats  # x and y at which it began
    frames: list[Floats] = field(default_factory=list)  # each [N, 5], in float64 for the time
    performer: int = 0  # 0 until it has lasted long enough to be someone's
    is_over: bool = False
    is_spoilt: bool = False  # by the sensor's own motion

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def moved_at(self) -> float:
        """Earlier than `end` while a camera sees a pose that is held."""
        moving = (frame for frame in reversed(self.frames) if frame[:, VELOCITY].any())
        return next((float(frame[0, TIME]) for frame in moving), self.start)

    def active_frames(self) -> list[Floats]:
        return [frame for frame in self.frames if len(frame) >= MIN_ACTIVE_POINTS]

    def points(self) -> Floats:
        points = np.concatenate(self.frames)
        end = max(self.end, points[0, TIME])
        return points[points[:, TIME] <= end]

    def position(self) -> Floats:
        return middle(self.points()[:, :3])

    def absorb(self, other: "Motion") -> None:
        by_time = defaultdict(list)
        for frame in self.frames + other.frames:
            by_time[frame[0, TIME]].append(frame)
        self.frames = [np.concatenate(by_time[time]) for time in sorted(by_time)]
        self.end = max(self.end, other.end)
        self._update_centre()

    def add(self, time: float, points: Floats) -> None:
        self.frames.append(np.column_stack([points, np.full(len(points), time)]))
        while self.frames[0][0, TIME] < time - HISTORY or len(self.frames) > MAX_FRAMES:
            del self.frames[0]
        if len(points) >= MIN_ACTIVE_POINTS:
            self.end = time
            self._update_centre()

    def _update_centre(self) -> None:
        latest = self.frames[-MAX_CENTRE_FRAMES:]
        since = latest[-1][0, TIME] - CENTRE_WINDOW
        recent = [frame for frame in latest if frame[0, TIME] > since]
        self.centre = middle(np.concatenate(recent)[:, :2])
        if self.duration < CENTRE_WINDOW:
            self.origin = self.centre
