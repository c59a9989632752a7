"""What a viewer shows of a radar: its moving points, fading, and the last gesture."""

from collections import deque

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import VELOCITY, is_moving
from fewshot_core.gestures.events import GestureEvent

FADE_TIME = 1.5  # seconds
EVENT_TIME = 3.0  # seconds for which an event is shown
MAX_FRAMES = 60
MAX_POINTS = 64  # of a frame
APPROACHING_COLOUR = (1.0, 0.45, 0.1)
RECEDING_COLOUR = (0.2, 0.65, 1.0)


class Trail:
    def __init__(self) -> None:
        self._frames = deque[tuple[float, Floats]](maxlen=MAX_FRAMES)
        self._now = 0.0
        self._event: GestureEvent | None = None

    def add(self, time: float, points: Floats, events: list[GestureEvent]) -> None:
        self._now = time
        self._frames.append((time, points))
        if events:
            self._event = events[-1]

    @property
    def event(self) -> GestureEvent | None:
        if self._event and 0 <= self._now - self._event.time < EVENT_TIME:
            return self._event
        return None

    def points(self) -> tuple[Floats, Floats]:
        """[N, 3] positions and their [N, 4] colours, with alpha."""
        positions: list[Floats] = [np.empty((0, 3))]
        colours = [np.empty((0, 4))]
        for time, points in self._frames:
            age = self._now - time
            if not 0 <= age < FADE_TIME:
                continue
            moving = points[is_moving(points)][:MAX_POINTS]
            rgb = np.where(moving[:, [VELOCITY]] < 0, APPROACHING_COLOUR, RECEDING_COLOUR)
            alpha = np.full(len(moving), 1 - age / FADE_TIME)
            positions.append(moving[:, :3])
            colours.append(np.column_stack([rgb, alpha]))
        return np.concatenate(positions), np.concatenate(colours)
