"""What a simulated body does: random gestures, and motions of the whole body that are none.

Hands are placed as in `simulate.person`: in arm lengths from the shoulder, the left one mirrored.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.simulate.depth.body import posed
from fewshot_core.simulate.person import (
    ARM_LENGTH,
    HANGING,
    MIRROR,
    SHOULDER_OFFSET,
    Movement,
    own_version,
    random_factor,
    random_path,
    timed_path,
)

HANDS_TOGETHER = np.array([0, 2 * SHOULDER_OFFSET / ARM_LENGTH - 0.08, 0])
PACE = 0.85  # beside that of a radar's gestures, which have no lead-in
MIN_STROKE = 0.3  # arm lengths; a smaller movement is a gesture only with its lead-in
HOLD_CHANCE = 0.3  # that a performer waits before they lower the arm, or after they raise it
MAX_HOLD_STROKES = 4
OTHER_START_CHANCE = 0.06  # that they start or end in another way than the gesture usually does
BENT_ARMS_CHANCE = 0.15  # that their hands rest before the belly
BENT = np.array([0.4, 0.12, -0.58])
STILL_TIME = 0.15  # seconds before the motion, and after it


@dataclass(frozen=True)
class Action:
    movement: Movement
    cycle: int = 0  # how many of the last waypoints are repeated
    repeats: int = 0  # how often, give or take one
    posture: Floats | None = None  # [W, 2, 3]: the trunk and the legs, as `body.posed` takes them
    from_rest: bool = True  # whether the arms are raised first
    to_rest: bool = True  # and lowered afterwards

    def perform(
        self,
        period: float,
        rng: np.random.Generator,
        freedom: float = 1.0,
        habits: np.random.Generator | None = None,
    ) -> Floats:
        """The skeleton of one performance, which departs from the action by `freedom`.

        `habits` decides what is the same each time for one person: rests, trunk and elbows.
        """
        habits = habits or rng
        waypoints = self._with_rests(self._own_waypoints(rng, freedom), habits, freedom)
        path = timed_path(
            waypoints, replace(self.movement, pace=PACE * self.movement.pace), rng, freedom
        )
        duration = path.x[-1]
        times = np.arange(-STILL_TIME, duration + STILL_TIME + period, period)
        track = path((times + rng.uniform(0, period)).clip(0, duration))
        hands = track[:, :2] / np.linalg.norm(track[:, :2], axis=2, keepdims=True).clip(1)
        trunk = track[:, 2] + _trunk_habits(hands, times, habits)
        return posed(hands, trunk, track[:, 3], habits)

    def _own_waypoints(self, rng: np.random.Generator, freedom: float) -> Floats:
        """[W, 4, 3]: both hands, the trunk and the legs."""
        hands = np.stack([self.movement.right, self.movement.left], 1)
        posture = np.zeros_like(hands) if self.posture is None else self.posture
        vigour = random_factor(rng, 0.35 * freedom, 2)[:, None].clip(max=1.3)
        waypoints = np.concatenate([own_version(hands, rng, freedom), vigour * posture], 1)
        if not self.cycle:
            return waypoints
        repeats = max(self.repeats + rng.choice([-1, 0, 0, 1]), 1)
        cycles = np.tile(waypoints[-self.cycle :], (repeats, 1, 1))
        return np.concatenate([waypoints, cycles])

    def _with_rests(self, waypoints: Floats, rng: np.random.Generator, freedom: float) -> Floats:
        rest = np.zeros((1, 4, 3))
        has_bent_arms = rng.random() < BENT_ARMS_CHANCE * freedom
        rest[0, :2] = (BENT if has_bent_arms else HANGING) + rng.normal(0, 0.04, (2, 3))
        is_idle = (np.stack([self.movement.right, self.movement.left], 1) == HANGING).all((0, 2))
        waypoints[:, :2][:, is_idle] = rest[0, :2][is_idle]
        other_start, other_end = rng.random(2) < OTHER_START_CHANCE * freedom
        parts = [waypoints]
        if self.from_rest != other_start:
            parts = [rest, *_held(waypoints[:1], rng, HOLD_CHANCE / 2), *parts]
        if self.to_rest != other_end:
            parts = [*parts, *_held(waypoints[-1:], rng, HOLD_CHANCE), rest]
        return np.concatenate(parts)


def random_gesture(rng: np.random.Generator) -> Action:
    kinds = [_strokes, _figure, _oscillation, _swing, _pose]
    action = kinds[rng.choice(len(kinds), p=[0.25, 0.25, 0.2, 0.22, 0.08])](rng)
    movement = replace(_with_left_hand(action.movement, rng), pace=rng.uniform(0.8, 1.3))
    is_whole = np.ptp(movement.right, axis=0).max() < MIN_STROKE or rng.random() < 0.75
    from_rest = is_whole or rng.random() < 0.5
    to_rest = is_whole or rng.random() < 0.3
    return replace(action, movement=movement, from_rest=from_rest, to_rest=to_rest)


def random_whole_body_motion(rng: np.random.Generator) -> Action:
    """Sitting down, getting up, squatting, bending, lunging or stepping; the arms may join in."""
    count = int(rng.integers(2, 4))
    postures = np.zeros((count, 2, 3))
    for trunk, legs in postures[1:]:
        legs[0] = rng.choice([0, 0.5, 1]) * rng.uniform(0.8, 1.2)
        legs[1:] = rng.choice([0, 1], p=[0.6, 0.4]) * rng.normal([0.3, -0.1], [0.45, 0.3])
        trunk[:] = rng.normal(0, [0.1, 0.1, 0.4])
        is_upright = legs[0] > 0 or abs(legs).max() > 0.3
        trunk[1] += rng.uniform(0, 1) ** 2 if is_upright else rng.uniform(0.7, 1.4)
    if rng.random() < 0.5:
        postures = postures[::-1]
    hands = np.tile(HANGING, (count, 1))
    if rng.random() < 0.6:
        hands = hands + np.array([_place(rng) - HANGING for _ in hands]) * rng.random((count, 1))
    movement = _with_left_hand(Movement(hands, hands), rng)
    returns = bool(rng.random() < 0.55)
    slow = replace(movement, pace=rng.uniform(0.45, 0.8))
    return Action(slow, posture=postures, from_rest=returns, to_rest=returns)


def _strokes(rng: np.random.Generator) -> Action:
    return Action(_right_handed(random_path(rng), rng.choice([0, 0.5, 1])))


def _figure(rng: np.random.Generator) -> Action:
    """Drawn in the air: a polygon, a round figure or a scribble."""
    corners = rng.choice([3, 4, 6, 6])
    angles = rng.choice([-1, 1]) * 2 * np.pi * np.arange(corners + 1) / corners
    angles += rng.integers(8) * np.pi / 4
    outline = np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])
    flow = float(corners == 6)
    if rng.random() < 0.5:
        outline = rng.integers(-1, 2, (rng.integers(3, 6), 3)) * [0, 1, 1] + rng.normal(0, 0.1, 3)
        flow = rng.choice([0, 0, 1])
    plane = Rotation.from_rotvec(rng.normal(0, rng.choice([0.15, 0.15, 0.9]), 3))
    centre = rng.normal([0.68, 0.05, 0.05], [0.1, 0.2, 0.2])
    path = centre + plane.apply(outline * rng.uniform(0.2, 0.55) * random_factor(rng, 0.15, 3))
    is_repeated = len(path) == corners + 1 and rng.random() < 0.12
    return Action(_right_handed(path, flow), cycle=int(corners) * is_repeated, repeats=1)


def _oscillation(rng: np.random.Generator) -> Action:
    direction = np.eye(3)[rng.integers(3)] + rng.normal(0, 0.25, 3)
    stroke = rng.choice([-1, 1]) * rng.uniform(0.09, 0.38) * direction
    place = _place(rng)
    path = np.array([place - stroke, place + stroke])
    return Action(_right_handed(path, 0), cycle=2, repeats=int(rng.integers(1, 3)))


def _swing(rng: np.random.Generator) -> Action:
    """A wide movement, as in sports, that may start behind the body and takes the trunk along."""
    count = rng.integers(2, 5)
    directions = rng.normal([0.45, -0.1, 0], [0.65, 0.65, 0.75], (count, 3))
    is_behind = directions[:, 0] < 0.15
    directions[is_behind, 1] = -abs(directions[is_behind, 1])
    path = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    path *= rng.uniform(0.45, 1.2, (count, 1)).clip(max=1)
    posture = np.zeros((count, 2, 3))
    posture[:, 0] = rng.normal(0, [0.07, 0.12, 0.2], (count, 3))
    posture[:, 0, 2] += rng.uniform(0, 0.7) * (path[:, 1] + path[:, 0] - 0.4)
    if rng.random() < 0.2:
        posture[1:, 0, 1] += rng.uniform(0, 0.6)
        posture[1:, 1] = rng.uniform([0, -0.2, -0.15], [0.4, 0.5, 0.1])
    return Action(_right_handed(path, rng.choice([0.5, 1])), posture=posture)


def _pose(rng: np.random.Generator) -> Action:
    place = _place(rng)
    return Action(_right_handed(place + rng.normal(0, 0.02, (2, 3)), 0))


def _place(rng: np.random.Generator) -> Floats:
    direction = rng.normal([0.7, -0.05, 0.1], [0.4, 0.6, 0.65])
    direction[0] = abs(direction[0])
    return direction / np.linalg.norm(direction) * rng.uniform(0.35, 0.95)


def _right_handed(path: Floats, flow: float) -> Movement:
    return Movement(path, np.tile(HANGING, (len(path), 1)), flow)


def _with_left_hand(movement: Movement, rng: np.random.Generator) -> Movement:
    """It hangs, mirrors the right hand, holds on to it, takes turns with it, or goes its way."""
    right = movement.right
    choices = [
        np.tile(HANGING, (len(right), 1)),
        right,
        right * MIRROR + HANDS_TOGETHER,
        np.roll(right, 1, axis=0),
        np.array([_place(rng) for _ in right]),
        np.tile(_place(rng), (len(right), 1)),
    ]
    left = choices[rng.choice(len(choices), p=[0.56, 0.22, 0.09, 0.06, 0.04, 0.03])]
    return replace(movement, left=left)


def _held(waypoint: Floats, rng: np.random.Generator, chance: float) -> list[Floats]:
    return [waypoint] * int(rng.integers(1, MAX_HOLD_STROKES + 1) * (rng.random() < chance))


def _trunk_habits(hands: Floats, times: Floats, rng: np.random.Generator) -> Floats:
    """It turns into a reach, bends away from a raised arm, and sways."""
    right, left = (hands - HANGING).swapaxes(0, 1)
    twist = rng.uniform(-0.05, 0.35) * (right - left)[:, :2].sum(1)
    tilt = rng.uniform(-0.07, 0.01) * (right - left)[:, 2]
    lean = rng.normal(0, 0.03) * (right + left)[:, 0]
    sway = np.sin(rng.uniform(1, 4, 3) * times[:, None] + rng.uniform(0, 6, 3))
    return np.column_stack([tilt, lean, twist]) + rng.normal(0, 0.04, 3) + 0.015 * sway
