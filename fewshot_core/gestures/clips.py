"""A clip of radar points as the encoder reads it. Training and recognition share this preparation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Array, Bools, Floats, Ints, as_floats
from fewshot_core.errors import InputError

VELOCITY, TIME = 3, 4  # columns of a clip
STEP = 0.1  # seconds; faster radars put several frames in one step
LONGEST_CLIP, MOST_STEPS, MOST_POINTS = 15.0, 152, 1_000_000
FARTHEST = 1000.0  # metres, or m/s; more is damage
STILL = 0.05  # m/s
NEAREST = 0.15  # metres; closer returns are leakage between the antennas
ARM_SPAN = 1.2  # metres in range around the performer
POINTS_PER_STEP, PHASES = 16, 8
SPEED_EDGES = np.array([-1.4, -0.9, -0.53, 0, 0.53, 0.9, 1.4])
SPEED_BANDS = len(SPEED_EDGES) + 1
SUMMARY_WIDTH = 5 * SPEED_BANDS + 2
BLANK_STEPS = 2  # between the clips of a batch: as far as a temporal layer looks


@dataclass(frozen=True)
class Steps:
    points: Floats  # [T, POINTS_PER_STEP, 4]
    following: Ints  # [T] the next step that holds points
    summary: Floats  # [T, SUMMARY_WIDTH]; the last two columns say "holds points" and "is part of a clip"
    phases: Floats  # [PHASES, T] weights that cut the clip into parts of equal motion


def is_moving(points: Floats) -> Bools:
    size = abs(points[:, :4])
    usable = np.isfinite(points).all(1) & (size[:, :3].max(1) > NEAREST) & (size.max(1) < FARTHEST)
    return usable & (abs(points[:, VELOCITY]) > STILL)


def checked_clip(clip: ArrayLike) -> Floats:
    """The moving points of an [N, 5] clip, with its time from zero; there may be none."""
    points = _checked(clip, "A clip", ("x", "y", "z", "velocity", "time"))
    moving = points[is_moving(points)]
    moving[:, TIME] -= moving[:, TIME].min(initial=np.inf)
    if (duration := moving[:, TIME].max(initial=0)) > LONGEST_CLIP:
        raise InputError(
            f"The clip lasts {duration:.0f} s; the limit is {LONGEST_CLIP:.0f}. Give one gesture, timed in seconds."
        )
    return moving.astype(np.float32)


def moving_points(frame: ArrayLike) -> Floats:
    """Those of an [N, 4] frame."""
    points = _checked(frame, "A frame", ("x", "y", "z", "velocity"))
    return points[is_moving(points)] if len(points) else points


def _checked(values: ArrayLike, what: str, columns: Sequence[str]) -> Floats:
    points = as_floats(values, what)
    points = points if points.size else points.reshape(0, len(columns))
    if points.ndim != 2 or points.shape[1] != len(columns) or len(points) > MOST_POINTS:
        wanted = f"[N, {len(columns)}]: {', '.join(columns)}, with N up to {MOST_POINTS}"
        raise InputError(f"{what} must be {wanted}. This one is {list(points.shape)}.")
    if len(points) and np.isnan(points[:, VELOCITY]).all() and np.isfinite(points[:, :3]).any():
        raise InputError(
            "The points have no velocity. SDK 1 and 2 boards need their chirp profile: set 'profile'."
        )
    with np.errstate(invalid="ignore"):
        return points.astype(np.float64)


def middle(rows: Floats) -> Floats:
    """Each column's upper median. On so few rows np.median takes ten times as long."""
    return np.sort(rows, axis=0)[len(rows) // 2]


def as_seen(clip: Floats) -> Floats:
    """[N, 5] moving points as depth, leftward and upward offsets from the performer, along the line of sight.

    A radar measures range well and angles badly; in these axes the two errors stay apart.
    """
    x, y, z, velocity, time = clip.astype(np.float64).T
    ground = np.hypot(x, y)
    spherical = np.stack([np.hypot(ground, z), np.arctan2(y, x), np.arctan2(z, ground)], 1)
    centre = middle(spherical)
    offsets = (spherical - centre) * [1, centre[0], centre[0]]
    seen = np.column_stack([offsets, velocity, time - time.min()])
    return seen[abs(offsets[:, 0]) < ARM_SPAN].astype(np.float32)


def in_steps(seen: Floats) -> Steps:
    """The result depends on neither the order of the points nor the frame rate."""
    step = ((seen[:, TIME] - seen[:, TIME].min()) / STEP + 0.45).astype(np.intp)
    order = np.lexsort((seen[:, 2], seen[:, 1], seen[:, 0], seen[:, VELOCITY], step))
    step, points = step[order], seen[order, :4]
    points[:, :3] = np.tanh(points[:, :3] - middle(points[:, :3]))
    counts = np.bincount(step)
    filled = np.flatnonzero(counts)

    picks = (np.cumsum(counts) - counts)[:, None] + np.outer(counts - 1e-3, _EVENLY).astype(np.intp)
    following = filled[
        np.minimum(np.searchsorted(filled, np.arange(len(counts)), "right"), len(filled) - 1)
    ]
    motion = np.bincount(step, np.square(points[:, VELOCITY])) ** 0.5
    return Steps(points[picks], following, _summary(points, step, counts), _phases(motion))


def batched(clips: Sequence[Steps], multiple: int = 1) -> dict[str, Array]:
    """The encoder's inputs for several clips, laid end to end in time and padded to a `multiple` of steps."""
    starts = np.cumsum([0, *(len(clip.points) + BLANK_STEPS for clip in clips)])
    starts[-1] += -starts[-1] % multiple
    points = np.zeros((starts[-1], POINTS_PER_STEP, 4), np.float32)
    following, summary = np.arange(starts[-1]), np.zeros((starts[-1], SUMMARY_WIDTH), np.float32)
    phases = np.zeros((len(clips), PHASES, starts[-1]), np.float32)
    for number, (clip, start) in enumerate(zip(clips, starts, strict=False)):
        span = slice(start, start + len(clip.points))
        points[span] = clip.points
        following[span] = clip.following + start
        summary[span] = clip.summary
        phases[number, :, span] = clip.phases
    return {"points": points, "following": following, "summary": summary, "phases": phases}


_EVENLY = np.linspace(0, 1, POINTS_PER_STEP)
_PHASE_CENTRES = (np.arange(PHASES)[:, None] + 0.5) / PHASES


def _summary(points: Floats, step: Ints, counts: Ints) -> Floats:
    """Each step's share of points in each band of velocity, and where those points are."""
    cell = step * SPEED_BANDS + np.searchsorted(SPEED_EDGES, points[:, VELOCITY])
    cells = len(counts) * SPEED_BANDS
    usual = len(points) / np.count_nonzero(counts)
    tally = np.bincount(cell, minlength=cells)
    sums = np.stack(
        [np.bincount(cell, values, cells) for values in (*points[:, :3].T, abs(points[:, 1]))], 1
    )
    bands = np.column_stack([np.sqrt(tally / usual), 2 * sums / (tally[:, None] + usual / 20)])
    return np.column_stack(
        [bands.reshape(len(counts), -1), counts > 0, np.ones(len(counts))]
    ).astype(np.float32)


def _phases(motion: Floats) -> Floats:
    motion = motion / motion.sum()
    progress = np.cumsum(motion) - motion / 2
    weights = (motion + 1e-3) * np.exp(-0.5 * np.square((progress - _PHASE_CENTRES) * PHASES * 1.3))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
