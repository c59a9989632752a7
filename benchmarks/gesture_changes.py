"""What a worse radar, or another stance, costs in accuracy; and the simulator beside real clips."""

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
from fewshot_core.gestures.clips import STEP, TIME, VELOCITY, checked_clip
from fewshot_core.training.gestures.classes import usable
from fewshot_core.training.gestures.recordings import LabelledRecording, read_recordings
from fewshot_core.training.gestures.simulated import arm_gesture

Change = Callable[[Floats], Floats]
RNG = np.random.default_rng(0)
TURN = Rotation.from_euler("z", 40, degrees=True)
SIMULATED_CLASSES = 100
CLIPS_USED = 8  # of each recording


def off_axis(clip: Floats) -> Floats:
    return np.c_[TURN.apply(clip[:, :3]), clip[:, 3:]]


def turned(clip: Floats) -> Floats:
    """About the performer. Only radial velocity was recorded, so only that can be turned."""
    centre = np.median(clip[:, :3], axis=0)
    positions = TURN.apply(clip[:, :3] - centre) + centre
    return np.c_[positions, clip[:, VELOCITY] * np.cos(TURN.magnitude()), clip[:, TIME]]


def without_some_frames(clip: Floats) -> Floats:
    frame = np.round(clip[:, TIME] / STEP).astype(int)
    is_kept = RNG.random(frame.max() + 1) > 0.2
    return clip[is_kept[frame]]


def with_velocity(change: Change) -> Change:
    return lambda clip: np.c_[clip[:, :3], change(clip[:, VELOCITY]), clip[:, TIME]]


OF_THE_STANCE: dict[str, Change] = {  # these spare the taught examples
    "40 degrees off axis": off_axis,
    "performer turned 40 degrees": turned,
}
OF_THE_RADAR: dict[str, Change] = {
    "none": np.copy,
    "a fifth of the frames dropped": without_some_frames,
    "half the points": lambda clip: clip[RNG.random(len(clip)) < 0.5],
    "velocity in steps of 0.6 m/s": with_velocity(lambda v: np.round(v / 0.6) * 0.6),
    "velocity wraps at 1.5 m/s": with_velocity(lambda v: (v + 1.5) % 3 - 1.5),
    "velocity wraps at 1 m/s": with_velocity(lambda v: (v + 1) % 2 - 1),
    "no elevation": lambda clip: clip * [1, 1, 0, 1, 1],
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


def embed(recognizer: GestureRecognizer, recording: LabelledRecording, change: Change) -> Floats:
    """A clip of which nothing is left gets a vector that matches nothing."""
    clips = [checked_clip(change(clip)) for clip in recording.clips()[:CLIPS_USED]]
    nothing = 0 * recognizer.encode(np.ones((1, 5))).embedding
    return np.stack([recognizer.encode(clip).embedding if len(clip) else nothing for clip in clips])


def compare_simulator(data: Path) -> None:
    recordings = read_recordings(data / "gestures/mhomeges-train.npz")
    real = usable(clip for recording in recordings for clip in recording.clips()[::5])
    simulated = usable(clip for _ in range(SIMULATED_CLASSES) for clip in arm_gesture(RNG))
    for name, measure in STATISTICS.items():
        for source, clips in {"real": real, "simulated": simulated}.items():
            deciles = np.percentile([float(measure(clip)) for clip in clips], [10, 50, 90])
            print(f"{name}, {source}: {deciles.round(2)}")


def main(data: Path, split: str = "test") -> None:
    recordings = read_recordings(data / f"gestures/mhomeges-{split}.npz")
    changes = OF_THE_RADAR | OF_THE_STANCE
    scores = {name: list[Floats]() for name in changes}
    for fold, names in FOLDS.items():
        recognizer = GestureRecognizer(MODELS / f"gestures-without-{fold}")
        unseen = [one for one in recordings if one.gesture in names and len(one.spans)]
        plain = [embed(recognizer, one, np.copy) for one in unseen]
        for name, change in changes.items():
            changed = [embed(recognizer, one, change) for one in unseen]
            examples = changed if name in OF_THE_RADAR else plain
            fit = recognizer.matcher.fit_classifier
            scores[name].append(accuracy(unseen, examples, changed, fit_classifier=fit))
    for name, folds in scores.items():
        same, other = np.mean(folds, axis=0)
        print(f"{name}: same person {same:.1f}, other person {other:.1f}")
    compare_simulator(data)


if __name__ == "__main__":
    typer.run(main)
