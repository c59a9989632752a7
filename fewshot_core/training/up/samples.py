"""What the scorer learns from: each view's candidate directions, and which of them is up."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.planes import lowest_broad_plane
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.candidates import candidate_ups
from fewshot_core.geometry.up.scorer import height_profiles
from fewshot_core.training.scenes.views import Views
from fewshot_core.training.up.places import SHARES, Sight

RIGHT_COSINE = np.cos(np.radians(15))
MAX_FLOOR_HEIGHT_METRES = 0.2  # a plane above this is furniture
CROPS_PER_VIEW = 6
MIN_CROP_SHARE = 0.6  # of each side
SIZE_JITTER = 0.1
USUAL_EYE = np.array([0, 0, 1.35])


class UpSample(NamedTuple):
    profiles: Floats  # [K, F]
    answer: int
    is_floor: bool | None  # the lowest broad plane; None without one


def real_sights(folder: Path, rng: Generator) -> Iterator[Sight]:
    """Each view whole, and in random crops."""
    views = Views(folder)
    for name in views.names:
        xyz = views.load(name)[0][..., :3]
        yield Sight(xyz, USUAL_EYE)
        for _ in range(CROPS_PER_VIEW):
            rows = _random_span(xyz.shape[0], rng)
            columns = _random_span(xyz.shape[1], rng)
            yield Sight(xyz[rows, columns] * rng.lognormal(0, SIZE_JITTER), USUAL_EYE)


def simulated_sights(count: int, rng: Generator) -> Iterator[Sight]:
    for simulate, share in SHARES.items():
        for _ in range(round(share * count)):
            yield simulate(rng)


def sample_of(sight: Sight, rng: Generator) -> UpSample | None:
    """In random axes, which then give nothing away. None if no candidate is the true up."""
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    true_up = turn[:, 2]
    surfaces = Surfaces((sight.points - sight.eye) @ turn.T)
    if surfaces.is_too_few:
        return None
    # A convention usually starts one candidate near the truth, and others square to it.
    ups = candidate_ups(surfaces.patches.normals, hints=turn.T)
    answer = int((ups @ true_up).argmax())
    if ups[answer] @ true_up < RIGHT_COSINE:
        return None
    is_floor = None
    plane = lowest_broad_plane(surfaces, ups[answer])
    if plane is not None:
        heights = surfaces.points[plane.holds(surfaces)] @ true_up + sight.eye[2]
        is_floor = bool(np.median(heights) < MAX_FLOOR_HEIGHT_METRES)
    return UpSample(height_profiles(surfaces, ups), answer, is_floor)


def _random_span(length: int, rng: Generator) -> slice:
    kept = round(length * rng.uniform(MIN_CROP_SHARE, 1))
    start = rng.integers(length - kept + 1)
    return slice(start, start + kept)
