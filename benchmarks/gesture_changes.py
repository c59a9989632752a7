"""What a worse radar, or another stance, costs in accuracy. Also holds the simulator against real clips."""

from collections.abc import Callable
from pathlib import Path
from typing import SupportsFloat

import numpy as np
import typer
from episodes import accuracy
from scipy.spatial.transform import Rotation
from streams import FOLDS, MODELS

from fewshot_core import GestureRecognizer
from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, VELOCITY, checked_clip
from fewshot_core.training.gestures.classes import Simulated, usable
from fewshot_core.training.gestures.recordings import Recording, read_recordings

RNG = np.random.default_rng(0)
TURN = Rotation.from_euler("z", 40, degrees=True)


def off_axis(clip: Floats) -> Floats:
    return np.c_[TURN.apply(clip[:, :3]), clip[:, 3:]]


def turned(clip: Floats) -> Floats:
    """About the performer. Only the radial part of the velocity was recorded, so only that can be turned."""
    centre = np.median(clip[:, :3], axis=0)
    return np.c_[
        TURN.apply(clip[:, :3] - centre) + centre, clip[:, 3:] * [np.cos(TURN.magnitude()), 1]
    ]


def with_velocity(change: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda clip: np.c_[clip[:, :3], change(clip[:, VELOCITY]), clip[:, TIME]]


# Each change, and whether it belongs to the radar and so affects the taught examples too.
CHANGES: dict[str, tuple[Callable[[Floats], Floats], bool]] = {
    "none": (np.copy, True),
    "40 degrees off axis": (off_axis, False),
    "performer turned 40 degrees": (turned, False),
    "a fifth of the frames dropped": (
        lambda clip: clip[(RNG.random(999) > 0.2)[(clip[:, TIME] * 10).round().astype(int)]],
        True,
    ),
    "half the points": (lambda clip: clip[RNG.random(len(clip)) < 0.5], True),
    "velocity in steps of 0.6 m/s": (with_velocity(lambda v: np.round(v / 0.6) * 0.6), True),
    "velocity wraps at 1.5 m/s": (with_velocity(lambda v: (v + 1.5) % 3 - 1.5), True),
    "velocity wraps at 1 m/s": (with_velocity(lambda v: (v + 1) % 2 - 1), True),
    "no elevation": (lambda clip: clip * [1, 1, 0, 1, 1], True),
}
STATISTICS: dict[str, Callable[[Floats], SupportsFloat]] = {
    "seconds": lambda clip: np.ptp(clip[:, TIME]),
    "points a frame": lambda clip: len(clip) / len(np.unique(clip[:, TIME])),
    "share under 0.5 m/s": lambda clip: np.mean(abs(clip[:, VELOCITY]) < 0.5),
    "top speed": lambda clip: abs(clip[:, VELOCITY]).max(),
    "spread in range": lambda clip: np.median(abs(clip[:, 0])),
    "spread sideways": lambda clip: np.median(abs(clip[:, 1])),
    "spread in height": lambda clip: np.median(abs(clip[:, 2])),
}


def embed(
    recognizer: GestureRecognizer, recording: Recording, change: Callable[[Floats], Floats]
) -> Floats:
    """A clip of which nothing is left gets a vector that matches nothing."""
    clips = [checked_clip(change(clip)) for clip in recording.clips()]
    nothing = 0 * recognizer.encode(np.ones((1, 5))).embedding
    return np.stack([recognizer.encode(clip).embedding if len(clip) else nothing for clip in clips])


def compare_simulator(data: Path) -> None:
    real = usable(
        clip
        for one in read_recordings(data / "gestures/mhomeges-train.npz")
        for clip in one.clips()[::5]
    )
    simulated = [Simulated(10**6).draw(1, RNG)[1][0] for _ in range(500)]
    for name, measure in STATISTICS.items():
        deciles = [
            np.percentile([float(measure(clip)) for clip in clips], [10, 50, 90]).round(2)
            for clips in (real, simulated)
        ]
        print(f"{name}: real {deciles[0]}, simulated {deciles[1]}")


def main(data: Path, split: str = "test") -> None:
    recordings = read_recordings(data / f"gestures/mhomeges-{split}.npz")
    scores = {name: list[Floats]() for name in CHANGES}
    for fold, names in FOLDS.items():
        recognizer = GestureRecognizer(MODELS / f"gestures-without-{fold}")
        unseen = [one for one in recordings if one.gesture in names and len(one.spans)]
        plain = [embed(recognizer, one, np.copy) for one in unseen]
        for name, (change, everywhere) in CHANGES.items():
            changed = [embed(recognizer, one, change) for one in unseen]
            scores[name].append(accuracy(unseen, changed if everywhere else plain, changed))
    for name, folds in scores.items():
        print("{}: same person {:.1f}, other person {:.1f}".format(name, *np.mean(folds, axis=0)))
    compare_simulator(data)


if __name__ == "__main__":
    typer.run(main)
