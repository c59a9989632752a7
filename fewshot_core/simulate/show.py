"""A few gestures for demonstrations and tests. No model is trained on them."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME
from fewshot_core.simulate.person import Movement
from fewshot_core.simulate.radar import Stage, record

# The hand's place from the shoulder, in arm's lengths: forward, left, up.
LOW = (0.15, -0.1, -0.9)
AHEAD = (0.97, 0.0, 0.0)
CHEST = (0.2, 0.1, -0.1)
OVERHEAD = (0.25, -0.1, 0.95)
RIGHT = (0.1, -0.98, 0.0)
AHEAD_RIGHT = (0.9, -0.3, 0.0)
AHEAD_LEFT = (0.55, 0.7, 0.0)

GESTURES = {
    "beckon": Movement.one_handed(AHEAD, CHEST, AHEAD, CHEST),
    "hail": Movement.one_handed(LOW, (0.9, -0.1, 0.1), OVERHEAD, flow=1.0),
    "sweep": Movement.one_handed(RIGHT, AHEAD_RIGHT, AHEAD_LEFT, AHEAD_RIGHT, RIGHT, flow=1.0),
}


def performance(name: str, rng: np.random.Generator, stage: Stage | None = None) -> Floats:
    """An [N, 5] clip, by one steady performer."""
    return record(GESTURES[name], stage or Stage(), rng, freedom=0.3)


def in_frames(clip: Floats, period: float = 0.1, rest: float = 1.0) -> list[Floats]:
    """A clip as [N, 4] frames, followed by a rest."""
    frame_of_point = np.round(clip[:, TIME] / period)
    count = int(frame_of_point.max()) + 1 + round(rest / period)
    return [clip[frame_of_point == number, :TIME] for number in range(count)]
