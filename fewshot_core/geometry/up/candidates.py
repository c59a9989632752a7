"""The directions that could be up: most surfaces around a robot are level or upright."""

import numpy as np

from fewshot_core.arrays import Floats

MAX_DOMINANT_NORMALS = 3
MIN_PATCHES_PER_NORMAL = 8
SAME_NORMAL_COSINE = np.cos(np.radians(10))
SAME_CANDIDATE_COSINE = np.cos(np.radians(20))
SNAP_TOLERANCES = np.radians([25, 15, 8, 8])  # within which a patch counts as level or upright
START_WEIGHT = 3.0  # patches; keeps a direction where the surfaces leave it free


def candidate_ups(normals: Floats, hints: Floats) -> Floats:
    """[K, 3] unit vectors, then their opposites. `hints` are [H, 3] more places to start from."""
    starts = np.concatenate([_dominant(normals), hints, np.eye(3)])
    distinct: list[Floats] = []
    for direction in snap_to_surfaces(normals, starts):
        if all(abs(direction @ other) < SAME_CANDIDATE_COSINE for other in distinct):
            distinct.append(direction)
    return np.concatenate([distinct, np.negative(distinct)])


def snap_to_surfaces(normals: Floats, starts: Floats) -> Floats:
    """Turn each of [K, 3] directions until the patches near it are best level or upright."""
    scatter = _outer(normals).reshape(-1, 9)
    anchors = START_WEIGHT * _outer(starts)
    ups = starts
    for tolerance in SNAP_TOLERANCES:
        cosines = abs(ups @ normals.T)
        is_upright = cosines < np.sin(tolerance)
        is_level = cosines > np.cos(tolerance)
        cost = (is_upright.astype(float) - is_level) @ scatter
        _, axes = np.linalg.eigh(cost.reshape(-1, 3, 3) - anchors)
        ups = axes[..., 0]
    is_flipped = (ups * starts).sum(1, keepdims=True) < 0
    return np.where(is_flipped, -ups, ups)


def _dominant(normals: Floats) -> Floats:
    """The normals that the most patches share, commonest first."""
    cosines = abs(normals @ normals.T)
    support = (cosines > SAME_NORMAL_COSINE).sum(1)
    chosen: list[int] = []
    while len(chosen) < MAX_DOMINANT_NORMALS and support.max(initial=0) >= MIN_PATCHES_PER_NORMAL:
        chosen.append(int(support.argmax()))
        support[cosines[chosen[-1]] > SAME_CANDIDATE_COSINE] = 0
    return normals[chosen]


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None]
