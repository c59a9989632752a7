"""A person who moves their arms. The person's own axes: x ahead, y to their left, z up from the shoulders."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from fewshot_core.arrays import Floats

ARM, SHOULDER = 0.68, 0.19  # metres
HANGING = np.array([0.08, -0.08, -0.97])  # the right hand at rest, in arm lengths from its shoulder
MIRROR = np.array([1, -1, 1])
ARM_POINTS, TRUNK_POINTS = 10, 14


@dataclass(frozen=True)
class Movement:
    """The hands' waypoints, each [W, 3] in arm lengths from its shoulder. The left's are written as a right hand's."""

    right: Floats
    left: Floats
    flow: float = 0.0  # 0 stops at every waypoint; 1 rounds them off
    pace: float = 1.0

    @classmethod
    def one_handed(cls, *waypoints: tuple[float, float, float], flow: float = 0.0) -> "Movement":
        return cls(np.array(waypoints), np.tile(HANGING, (len(waypoints), 1)), flow)


@dataclass(frozen=True)
class Reflectors:
    positions: Floats  # [frames, R, 3]
    velocities: Floats  # [frames, R, 3]
    strengths: Floats  # [R]


def random_movement(rng: np.random.Generator) -> Movement:
    right = _random_path(rng)
    still = np.tile(HANGING, (len(right), 1))
    hands = [(right, still), (still, right), (right, right), (right, right[::-1])]
    return Movement(
        *hands[rng.choice(4, p=[0.65, 0.05, 0.25, 0.05])],
        rng.choice([0, 0.5, 1]),
        rng.uniform(0.8, 1.25),
    )


def perform(
    movement: Movement, period: float, rng: np.random.Generator, freedom: float = 1.0
) -> Reflectors:
    """One performance, by a person whose size, speed and accuracy vary with `freedom`."""
    hands = _own_version(np.stack([movement.right, movement.left], 1), rng, freedom)
    strokes = np.linalg.norm(np.diff(hands, axis=0), axis=2).max(1)
    durations = (
        (0.18 + 0.26 * strokes)
        / movement.pace
        * _factor(rng, 0.2 * freedom)
        * _factor(rng, 0.13, len(strokes))
    )
    knots = np.r_[0, np.cumsum(durations)]
    tangents = movement.flow * np.gradient(hands, knots, axis=0)
    tangents[[0, -1]] = 0

    times = np.arange(-rng.uniform(0, 0.25), knots[-1] + rng.uniform(0.1, 0.55), period)
    instants = np.r_[times, times + 0.01]
    reach = CubicHermiteSpline(knots, hands, tangents)(instants.clip(0, knots[-1]))
    before, after = np.split(_body(reach, instants, rng) * _factor(rng, 0.06 * freedom), 2)
    arm = np.linspace(0.6, 1.4, ARM_POINTS)
    return Reflectors(
        before,
        (after - before) / 0.01,
        np.r_[arm, arm, np.full(TRUNK_POINTS, _factor(rng, 0.5) * 2.5)],
    )


def _random_path(rng: np.random.Generator) -> Floats:
    count = rng.choice([2, 3, 4, 5], p=[0.33, 0.34, 0.23, 0.1])
    directions = rng.normal([0.7, -0.15, 0], [0.5, 0.6, 0.8], (count, 3))
    directions[:, 0] = abs(directions[:, 0])
    path = (
        directions
        / np.linalg.norm(directions, axis=1, keepdims=True)
        * rng.uniform(0.3, 1.2, (count, 1)).clip(0, 1)
    )
    if count <= 3 and rng.random() < 0.25:
        path = np.r_[path, path[-2:]]
    if rng.random() < 0.3:
        path[0] = HANGING
    if rng.random() < 0.3:
        path = np.r_[path, path[:1]]
    return path if np.ptp(path, axis=0).max() > 0.4 else _random_path(rng)


def _own_version(hands: Floats, rng: np.random.Generator, freedom: float) -> Floats:
    middle, moves = hands.mean(0), np.ptp(hands, axis=0).any(1)[:, None]
    habit = rng.normal(0, 0.1 * freedom, 3) + rng.normal(0, 0.08 * freedom, hands.shape)
    changed = middle + (hands - middle) * _factor(rng, 0.17 * freedom) + moves * habit
    return changed / np.linalg.norm(changed, axis=2, keepdims=True).clip(1)


def _body(reach: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """Points on both arms and the trunk, for [T, 2, 3] hand positions."""
    length = np.linalg.norm(reach, axis=2, keepdims=True).clip(0.05, 0.999)
    sag = np.array([-0.2, -0.4, -1]) + rng.normal(0, 0.2, 3)
    bend = sag - (reach @ sag)[..., None] * reach / length**2
    elbow = (
        reach / 2
        + bend / (np.linalg.norm(bend, axis=2, keepdims=True) + 0.1) * np.sqrt(1 - length**2) / 2
    )
    along = np.linspace(0.35, 2, ARM_POINTS)[:, None]
    arms = elbow[:, :, None] * np.minimum(along, 1) + (reach - elbow)[:, :, None] * np.maximum(
        along - 1, 0
    )
    arms = arms * ARM + [0, -SHOULDER, 0]

    # The trunk leans into a reach or against it, and sways.
    trunk = rng.normal([0.0, 0, -0.22], [0.045, 0.07, 0.25], (TRUNK_POINTS, 3))
    lean = np.einsum(
        "thc,hrc->tr", reach, rng.normal(0, 0.03, (2, TRUNK_POINTS, 3)) + rng.normal(0, 0.025, 3)
    )
    sway = rng.uniform(0.002, 0.016) * np.sin(rng.uniform(3, 7) * times + rng.uniform(0, 6))
    return np.concatenate(
        [arms[:, 0], arms[:, 1] * MIRROR, trunk + (lean + sway[:, None])[..., None] * [1, 0, 0]], 1
    )


def _factor(rng: np.random.Generator, spread: float, count: int = 1) -> Floats:
    return np.exp(rng.normal(0, spread, count))
