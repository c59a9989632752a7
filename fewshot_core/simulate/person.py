"""A person who moves their arms, in their own axes: x ahead, y left, z up from the shoulders."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from fewshot_core.arrays import Floats

ARM_LENGTH = 0.68  # metres
SHOULDER_OFFSET = 0.19  # metres from the spine
HANGING = np.array([0.08, -0.08, -0.97])  # the right hand at rest, in arm lengths from its shoulder
MIRROR = np.array([1, -1, 1])
ARM_POINTS = 10
TRUNK_POINTS = 14
TRUNK_STRENGTH = 2.5  # beside about 1 for a point of an arm
SHORTEST_STROKE = 0.18  # seconds
SECONDS_PER_ARM_LENGTH = 0.26
SMALLEST_PATH = 0.4  # arm lengths
HAND_SIZE = 0.5  # of a hand gesture, beside an arm gesture
HAND_PACE = 1.3
INSTANT = 0.01  # seconds over which a velocity is measured


@dataclass(frozen=True)
class Movement:
    """Each hand's [W, 3] waypoints, in arm lengths from its shoulder.

    The left hand's are mirrored, so that equal waypoints make a symmetric movement.
    """

    right: Floats
    left: Floats
    flow: float = 0.0  # 0 stops at every waypoint; 1 rounds them off
    pace: float = 1.0

    @classmethod
    def one_handed(cls, *waypoints: ArrayLike, flow: float = 0.0) -> "Movement":
        return cls(np.array(waypoints), np.tile(HANGING, (len(waypoints), 1)), flow)


@dataclass(frozen=True)
class Reflectors:
    positions: Floats  # [frames, R, 3]
    velocities: Floats  # [frames, R, 3]
    strengths: Floats  # [R]


def random_movement(rng: np.random.Generator) -> Movement:
    path = random_path(rng)
    still = np.tile(HANGING, (len(path), 1))
    choices = [(path, still), (still, path), (path, path), (path, path[::-1])]
    right, left = choices[rng.choice(4, p=[0.65, 0.05, 0.25, 0.05])]
    return Movement(right, left, flow=rng.choice([0, 0.5, 1]), pace=rng.uniform(0.8, 1.25))


def perform(
    movement: Movement, period: float, rng: np.random.Generator, freedom: float = 1.0
) -> Reflectors:
    """One performance, by a person whose size, speed and accuracy vary with `freedom`."""
    hands = own_version(np.stack([movement.right, movement.left], 1), rng, freedom)
    path = timed_path(hands, movement, rng, freedom)
    duration = path.x[-1]
    times = np.arange(-rng.uniform(0, 0.25), duration + rng.uniform(0.1, 0.55), period)
    instants = np.r_[times, times + INSTANT]
    reach = path(instants.clip(0, duration))
    body = _body(reach, instants, rng) * random_factor(rng, 0.06 * freedom)
    return reflectors_of(body, rng)


def perform_by_hand(movement: Movement, period: float, rng: np.random.Generator) -> Reflectors:
    """The right hand alone, about the origin, making the movement smaller and faster."""
    body = perform(movement, HAND_PACE * period, rng)
    hand = slice(ARM_POINTS // 2, ARM_POINTS)
    size = HAND_SIZE * random_factor(rng, 0.25)
    positions = size * (body.positions[:, hand] - body.positions[:, hand].mean((0, 1)))
    velocities = HAND_PACE * size * body.velocities[:, hand]
    return Reflectors(positions, velocities, 2 * body.strengths[hand])


def reflectors_of(body: Floats, rng: np.random.Generator) -> Reflectors:
    """`body` holds both arms and the trunk in each frame, and then again an INSTANT after each."""
    before, after = np.split(body, 2)
    arm = np.linspace(0.6, 1.4, ARM_POINTS)
    trunk = np.full(TRUNK_POINTS, random_factor(rng, 0.5) * TRUNK_STRENGTH)
    return Reflectors(before, (after - before) / INSTANT, np.r_[arm, arm, trunk])


def along_arms(elbows: Floats, hands: Floats) -> Floats:
    """[T, 2, ARM_POINTS, 3] points, for [T, 2, 3] elbows and hands. All are from the shoulder."""
    along = np.linspace(0.35, 2, ARM_POINTS)[:, None]
    upper_arm = elbows[:, :, None] * np.minimum(along, 1)
    forearm = (hands - elbows)[:, :, None] * np.maximum(along - 1, 0)
    return upper_arm + forearm


def random_factor(rng: np.random.Generator, spread: float, count: int = 1) -> Floats:
    return np.exp(rng.normal(0, spread, count))


def random_path(rng: np.random.Generator) -> Floats:
    count = rng.choice([2, 3, 4, 5], p=[0.33, 0.34, 0.23, 0.1])
    directions = rng.normal([0.7, -0.15, 0], [0.5, 0.6, 0.8], (count, 3))
    directions[:, 0] = abs(directions[:, 0])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    path = directions * rng.uniform(0.3, 1.2, (count, 1)).clip(0, 1)
    if count <= 3 and rng.random() < 0.25:  # the last stroke is repeated
        path = np.r_[path, path[-2:]]
    if rng.random() < 0.3:
        path[0] = HANGING
    if rng.random() < 0.3:  # it ends where it began
        path = np.r_[path, path[:1]]
    if np.ptp(path, axis=0).max() > SMALLEST_PATH:
        return path
    return random_path(rng)


def own_version(hands: Floats, rng: np.random.Generator, freedom: float) -> Floats:
    centre = hands.mean(0)
    moves = np.ptp(hands, axis=0).any(1)[:, None]
    habit = rng.normal(0, 0.1 * freedom, 3) + rng.normal(0, 0.08 * freedom, hands.shape)
    changed = centre + (hands - centre) * random_factor(rng, 0.17 * freedom) + moves * habit
    return changed / np.linalg.norm(changed, axis=2, keepdims=True).clip(1)


def timed_path(
    hands: Floats, movement: Movement, rng: np.random.Generator, freedom: float
) -> CubicHermiteSpline:
    strokes = np.linalg.norm(np.diff(hands, axis=0), axis=2).max(1)
    durations = (SHORTEST_STROKE + SECONDS_PER_ARM_LENGTH * strokes) / movement.pace
    durations *= random_factor(rng, 0.2 * freedom)
    durations *= random_factor(rng, 0.13, len(strokes))
    knots = np.r_[0, np.cumsum(durations)]
    tangents = movement.flow * np.gradient(hands, knots, axis=0)
    tangents[[0, -1]] = 0
    return CubicHermiteSpline(knots, hands, tangents)


def _body(reach: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """Points on both arms and the trunk, for [T, 2, 3] hand positions."""
    arms = along_arms(elbows_for(reach, rng), reach) * ARM_LENGTH + [0, -SHOULDER_OFFSET, 0]
    trunk = _trunk(reach, times, rng)
    return np.concatenate([arms[:, 0], arms[:, 1] * MIRROR, trunk], 1)


def elbows_for(reach: Floats, rng: np.random.Generator) -> Floats:
    length = np.linalg.norm(reach, axis=2, keepdims=True).clip(0.05, 0.999)
    sag = np.array([-0.2, -0.4, -1]) + rng.normal(0, 0.2, 3)
    bend = sag - (reach @ sag)[..., None] * reach / length**2
    bend /= np.linalg.norm(bend, axis=2, keepdims=True) + 0.1
    return reach / 2 + bend * np.sqrt(1 - length**2) / 2


def _trunk(reach: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """It leans into a reach or against it, and sways."""
    at_rest = rng.normal([0.0, 0, -0.22], [0.045, 0.07, 0.25], (TRUNK_POINTS, 3))
    coupling = rng.normal(0, 0.03, (2, TRUNK_POINTS, 3)) + rng.normal(0, 0.025, 3)
    lean = np.einsum("thc,hrc->tr", reach, coupling)
    sway = rng.uniform(0.002, 0.016) * np.sin(rng.uniform(3, 7) * times + rng.uniform(0, 6))
    ahead = lean + sway[:, None]
    return at_rest + ahead[..., None] * [1, 0, 0]
