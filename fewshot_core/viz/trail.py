"""What a viewer shows of a radar: its moving points, fading, and the last gesture."""

from collections import deque

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import VELOCITY, is_moving
from fewshot_core.gestures.recognizer import GestureEvent

FADING, EVENT_SHOWN = 1.5, 3.0  # seconds
MOST_FRAMES, MOST_POINTS = 60, 64
APPROACHING, RECEDING = (1.0, 0.45, 0.1), (0.2, 0.65, 1.0)


class Trail:
    def __init__(self) -> None:
        self._frames = deque[tuple[float, Floats]](maxlen=MOST_FRAMES)
        self._now = 0.0
        self._event: GestureEvent | None = None

    def add(self, time: float, points: Floats, events: list[GestureEvent]) -> None:
        self._now, self._event = time, events[-1] if events else self._event
        self._frames.append((time, points))

    @property
    def event(self) -> GestureEvent | None:
        return (
            self._event if self._event and 0 <= self._now - self._event.time < EVENT_SHOWN else None
        )

    def points(self) -> tuple[Floats, Floats]:
        """[N, 3] positions and their [N, 4] colours, with alpha."""
        rows = [np.empty((0, 7))]
        for time, points in self._frames:
            if 0 <= (age := self._now - time) < FADING:
                moving = points[is_moving(points)][:MOST_POINTS]
                colours = np.where(moving[:, [VELOCITY]] < 0, APPROACHING, RECEDING)
                rows.append(
                    np.column_stack(
                        [moving[:, :3], colours, np.full(len(moving), 1 - age / FADING)]
                    )
                )
        positions, colours = np.split(np.concatenate(rows), [3], axis=1)
        return positions, colours
