"""A few gestures for demonstrations and tests. No model is trained on them."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME
from fewshot_core.simulate.person import Movement
from fewshot_core.simulate.radar import Stage, record

LOW, AHEAD, CHEST, OVERHEAD = (
    (0.15, -0.1, -0.9),
    (0.97, 0.0, 0.0),
    (0.2, 0.1, -0.1),
    (0.25, -0.1, 0.95),
)
GESTURES = {
    "beckon": Movement.one_handed(AHEAD, CHEST, AHEAD, CHEST),
    "hail": Movement.one_handed(LOW, (0.9, -0.1, 0.1), OVERHEAD, flow=1.0),
    "sweep": Movement.one_handed(
        (0.1, -0.98, 0.0),
        (0.9, -0.3, 0.0),
        (0.55, 0.7, 0.0),
        (0.9, -0.3, 0.0),
        (0.1, -0.98, 0.0),
        flow=1.0,
    ),
}


def performance(name: str, rng: np.random.Generator, stage: Stage | None = None) -> Floats:
    """An [N, 5] clip, by one steady performer."""
    return record(GESTURES[name], stage or Stage(), rng, freedom=0.3)


def in_frames(clip: Floats, period: float = 0.1, rest: float = 1.0) -> list[Floats]:
    """A clip as [N, 4] frames, followed by a rest."""
    frame = np.round(clip[:, TIME] / period)
    return [
        clip[frame == number, :TIME]
        for number in range(int(frame.max()) + 1 + round(rest / period))
    ]
