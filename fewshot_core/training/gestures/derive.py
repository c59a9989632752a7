"""Changes that turn a real gesture into another, and keep its Doppler true to the motion.

Clips are in the axes of `gestures.clips.as_seen`.
"""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import STEP, TIME, VELOCITY
from fewshot_core.training.gestures.augment import ACROSS, LEFT, only, roll

ARM_SPEED = 0.9  # m/s
ARMS_APART = (0.3, 0.8)  # metres, at least and at most
INTERFERENCE = 0.06  # metres by which two arms at one range and speed blur each other


@dataclass(frozen=True)
class Symmetry:
    backwards: bool = False
    inside_out: bool = False  # towards the radar becomes away from it
    quarter_turns: int = 0  # about the line of sight

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Symmetry":
        return cls(
            backwards=rng.random() < 0.5,
            inside_out=rng.random() < 0.3,
            quarter_turns=int(rng.choice(4, p=[0.5, 0.1, 0.3, 0.1])),
        )

    def __call__(self, clip: Floats) -> Floats:
        time_sign = -1 if self.backwards else 1
        depth_sign = -1 if self.inside_out else 1
        changed = clip * np.array([depth_sign, 1, 1, depth_sign * time_sign, time_sign], np.float32)
        changed[:, TIME] -= changed[:, TIME].min()
        if self.quarter_turns:
            changed[:, ACROSS] = changed[:, ACROSS] @ roll(self.quarter_turns * np.pi / 2)
        return changed


def joined(first: Floats, second: Floats, pause: float) -> Floats:
    later = second.copy()
    later[:, TIME] += first[:, TIME].max() + STEP + pause
    return np.concatenate([first, later])


def with_both_arms(clip: Floats, rng: np.random.Generator) -> Floats:
    """Half of the points are mirrored, and the arms that they show are moved apart."""
    side = rng.choice([-1, 1], len(clip))
    from_the_middle = rng.uniform(*ARMS_APART) / 2 * _arm_share(clip)
    changed = clip.copy()
    changed[:, LEFT] = side * (clip[:, LEFT] + from_the_middle)
    changed[:, LEFT] += rng.normal(0, INTERFERENCE, len(clip))
    return changed


def part(clip: Floats, start: float, end: float) -> Floats:
    """The stretch between two shares of the clip's motion."""
    order = np.argsort(clip[:, TIME], kind="stable")
    progress = np.cumsum(abs(clip[order, VELOCITY]))
    ends = np.searchsorted(progress, np.array([start, end]) * 0.999 * progress[-1])
    first, last = clip[order[ends], TIME]
    stretch = only(clip, (clip[:, TIME] >= first) & (clip[:, TIME] <= last)).copy()
    stretch[:, TIME] -= stretch[:, TIME].min()
    return stretch


def _arm_share(clip: Floats) -> Floats:
    """How surely each point is an arm's, and not the slower trunk's."""
    return (abs(clip[:, VELOCITY]) / ARM_SPEED).clip(max=1) ** 2
