"""Changes to clips in the axes of `gestures.clips.as_seen`. Some keep a gesture's class; others make a new one."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.gestures.clips import STEP, STILL, TIME, VELOCITY

FEWEST_POINTS = 6


@dataclass(frozen=True)
class Symmetry:
    """A symmetry that keeps Doppler true to the motion, and so turns a real gesture into another."""

    backwards: bool = False
    inside_out: bool = False  # towards the radar becomes away from it
    quarter_turns: int = 0  # about the line of sight

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Symmetry":
        return cls(
            rng.random() < 0.5, rng.random() < 0.3, int(rng.choice(4, p=[0.5, 0.1, 0.3, 0.1]))
        )

    def __call__(self, clip: Floats) -> Floats:
        time, depth = (-1 if flipped else 1 for flipped in (self.backwards, self.inside_out))
        twisted = clip * np.array([depth, 1, 1, depth * time, time], np.float32)
        twisted[:, TIME] -= twisted[:, TIME].min()
        twisted[:, 1:3] = twisted[:, 1:3] @ _turn(self.quarter_turns * np.pi / 2)
        return twisted


@dataclass(frozen=True)
class Sensor:
    """The shortcomings of one radar. A whole batch shares them, as teaching and recognition do."""

    elevation: bool = True
    velocity_step: float | None = None
    fastest: float | None = None  # beyond it, velocity wraps around

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Sensor":
        return cls(
            elevation=rng.random() > 0.12,
            velocity_step=rng.uniform(0.4, 0.75) if rng.random() < 0.1 else None,
            fastest=rng.uniform(0.95, 2.0) if rng.random() < 0.1 else None,
        )

    def __call__(self, clip: Floats) -> Floats:
        sensed = clip * np.array([1, 1, self.elevation, 1, 1], np.float32)
        if self.velocity_step:
            sensed[:, VELOCITY] = (
                np.round(sensed[:, VELOCITY] / self.velocity_step) * self.velocity_step
            )
        if self.fastest:
            sensed[:, VELOCITY] = (sensed[:, VELOCITY] + self.fastest) % (
                2 * self.fastest
            ) - self.fastest
        moving = abs(sensed[:, VELOCITY]) > STILL
        return sensed[moving] if moving.sum() >= FEWEST_POINTS else clip


def joined(first: Floats, second: Floats, pause: float) -> Floats:
    return np.concatenate(
        [first, second + np.array([0, 0, 0, 0, first[:, TIME].max() + STEP + pause], np.float32)]
    )


def part(clip: Floats, start: float, end: float) -> Floats:
    """The stretch between two shares of the clip's motion."""
    order = np.argsort(clip[:, TIME], kind="stable")
    progress = np.cumsum(abs(clip[order, VELOCITY]))
    first, last = clip[
        order[np.searchsorted(progress, np.array([start, end]) * 0.999 * progress[-1])], TIME
    ]
    stretch = _only(clip, (clip[:, TIME] >= first) & (clip[:, TIME] <= last))
    return stretch - np.array([0, 0, 0, 0, stretch[:, TIME].min()], np.float32)


def varied(clip: Floats, rng: np.random.Generator) -> Floats:
    """The same gesture by someone else, somewhere else: resized, retimed, tilted, and with points and frames lost."""
    size, speed, *stretch = np.exp(rng.normal(0, [0.1, 0.13, 0.08, 0.2, 0.2]))
    frame = (clip[:, TIME] / STEP + 0.5).astype(np.intp)
    frames = frame.max() + 1
    kept_frames = rng.random(frames) > (0.25 if rng.random() < 0.25 else 0.0)
    kept_frames[: rng.geometric(0.75) - 1] = False
    kept_frames[frames + 1 - rng.geometric(0.65) :] = False
    kept = kept_frames[frame] & (rng.random(len(clip)) < rng.uniform(0.35, 1.5))
    kept &= (
        np.hypot(clip[:, 0], clip[:, 1]) < rng.uniform(0.6, 2.0) ** 2 + 0.3
    )  # the spotter leaves far ghosts out

    changed = clip * np.array([*(size * np.array(stretch)), size * speed, 1 / speed], np.float32)
    changed[:, 1:3] = changed[:, 1:3] @ _turn(rng.normal(0, 0.12))
    changed[:, 1:3] += changed[:, :1].clip(-0.5, 0.5) * rng.normal(0, 0.25, 2)
    changed[:, :3] += rng.standard_normal((len(clip), 3), np.float32) * (
        rng.random() * np.array([0.02, 0.08, 0.1])
    )
    changed[:, TIME] += rng.uniform(-0.5, 0.5, len(clip)) * STEP * (rng.random() < 0.5)
    return _only(changed, kept)


def _only(clip: Floats, kept: Bools) -> Floats:
    return clip[kept] if kept.sum() >= FEWEST_POINTS else clip


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], np.float32)
