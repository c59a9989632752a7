"""Changes to a take: some make another gesture of it, and others another performance."""

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Ints
from fewshot_core.gestures.clips import STEP, VELOCITY
from fewshot_core.gestures.depth.changes import LAG
from fewshot_core.gestures.depth.people import MOVING_POINTS
from fewshot_core.simulate.person import MIRROR
from fewshot_core.training.depth_gestures.simulated import Take

SIZE_SPREAD = 0.06  # these three are standard deviations of a logarithm
AXIS_SPREADS = (0.12, 0.07, 0.04)
PACE_SPREAD = 0.2
PACE_KNOTS = 4  # times in a take at which the pace is drawn
TURN_SPREADS = (0.04, 0.05, 0.12)  # radians about each axis
SHIFT_SPREADS = (0.03, 0.02, 0.035)  # metres
CUT_CHANCE = 0.3  # that one more step is lost at either end
MIN_STEPS = 4
OTHER_ARM = [1, 0, 3, 2]  # of each joint


def mirrored(take: Take) -> Take:
    points = take.points * np.array([*MIRROR, 1], np.float32)
    return Take(points, take.joints[:, OTHER_ARM] * MIRROR)


def backwards(take: Take) -> Take:
    """Moving points span the LAG before their step, so the body is taken from that much earlier."""
    steps = np.arange(len(take.points))[::-1]
    earlier = (steps - round(LAG / STEP)).clip(0)
    points = take.points[earlier]
    points[:, :MOVING_POINTS] = take.points[steps, :MOVING_POINTS]
    points[..., VELOCITY] *= -1
    return Take(points, take.joints[earlier])


def varied(take: Take, rng: np.random.Generator) -> Take:
    """The same gesture by someone else, somewhere else."""
    steps = _retimed(len(take.points), rng)
    if not take.points[steps, -1].any():
        steps = np.arange(len(take.points))
    points = take.points[steps]
    is_seen = points[:, -1].any(1)

    scales = np.exp(rng.normal(0, SIZE_SPREAD) + rng.normal(0, AXIS_SPREADS))
    warp = (scales * Rotation.from_rotvec(rng.normal(0, TURN_SPREADS)).as_matrix()).T
    shift = rng.normal(0, SHIFT_SPREADS)
    points = points @ block_diag(warp, 1).astype(np.float32) + np.array([*shift, 0], np.float32)
    points[~is_seen] = 0
    return Take(points, take.joints[steps] @ warp + shift)


def _retimed(count: int, rng: np.random.Generator) -> Ints:
    first, lost = rng.geometric(1 - CUT_CHANCE, 2) - 1
    if count - first - lost < MIN_STEPS:
        return np.arange(count)
    durations = np.exp(rng.normal(0, PACE_SPREAD, PACE_KNOTS) + rng.normal(0, PACE_SPREAD / 2))
    knots = np.linspace(first, count - 1 - lost, PACE_KNOTS + 1)
    times = np.r_[0, np.cumsum(durations * np.diff(knots))]
    return np.interp(np.arange(0, times[-1] + 0.5), times, knots).round().astype(np.intp)
