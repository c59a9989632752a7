"""A class on scans: a sample of each example's cells, and a logistic regression on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.fitting import fit_logistic
from fewshot_core.scenes.examples import MaskKind
from fewshot_core.scenes.lidar.encoder import CellFeatures, Scan
from fewshot_core.scenes.shots import Shot, foreground_weight, joined_shots

FOREGROUND_CELLS = 300  # kept of each example
BACKGROUND_CELLS = 900
LARGEST_SUPPORT = 12_000  # cells, of all of a class's examples
SIZE_POWER = 0.5  # a cell weighs as this power of its points
LEAST_INTEREST = 0.05  # in a background cell, beside its cosine to the class
CORRECTION_WEIGHT = 0.5  # of what it marks, and of the rest; beside about 1 for an example

# Where only one thing is marked, a cell is background by its signature's cosine to that thing's.
BACKGROUND_COSINE = 0.45
LOOKALIKE_COSINE = 0.75

SHRINKAGE = 1e-3


@dataclass(frozen=True)
class Correction:
    marked: Shot  # not of the class
    rest: Shot  # of its scan, whose shares are unknown


@dataclass(frozen=True)
class LinearClassifier:
    weights: Floats  # [D]
    bias: float

    @classmethod
    def learn(
        cls, lessons: Sequence[Shot | Correction], unseen_in: Callable[[list[Shot]], list[Shot]]
    ) -> "LinearClassifier":
        """The rest of a corrected scan should stay as the examples label it.

        Otherwise a correction would count against anything that is peculiar to its scan.
        `unseen_in` gives the background that the examples lack.
        """
        shots = [one for one in lessons if isinstance(one, Shot)]
        shots += unseen_in(shots)
        corrections = [one for one in lessons if isinstance(one, Correction)]
        uncorrected = cls._fit(shots)
        if not corrections:
            return uncorrected
        for correction in corrections:
            rest = correction.rest
            shares = expit(rest.features @ uncorrected.weights + uncorrected.bias)
            # They share one weight, as one's rest may hold what another marks.
            weights = rest.weights / len(corrections)
            shots += [correction.marked, replace(rest, shares=shares, weights=weights)]
        return cls._fit(shots)

    @classmethod
    def _fit(cls, shots: Sequence[Shot]) -> "LinearClassifier":
        shot = joined_shots(shots, LARGEST_SUPPORT)
        solution = fit_logistic(shot.features, shot.shares, shot.weights, SHRINKAGE)
        return cls(solution[:-1], float(solution[-1]))


def cell_shot(scan: Scan, cells: CellFeatures, shares: Floats, kind: MaskKind) -> Shot | Correction:
    """`shares` are how much of each cell is marked."""
    rng = np.random.default_rng(0)
    sizes = scan.pyramid.cells.points**SIZE_POWER
    is_marked = shares >= shares.max() / 2
    inside, inside_weights = _sample(is_marked * sizes, FOREGROUND_CELLS, rng)
    background = ~is_marked * sizes
    if kind is MaskKind.NOT:
        rest, rest_weights = _sample(background, BACKGROUND_CELLS, rng)
        return Correction(
            _shot(cells.features(inside), 0 * inside, CORRECTION_WEIGHT * inside_weights),
            _shot(cells.features(rest), 0 * rest, CORRECTION_WEIGHT * rest_weights),
        )

    typical = inside_weights @ cells.signatures[inside]
    cosines = cells.signatures @ (typical / np.linalg.norm(typical)).astype(np.float32)
    filled = sizes[is_marked].sum() / sizes.sum()
    if kind is MaskKind.SOME:
        background *= unlikeness(cosines)
        filled = max(filled, 1 - background.sum() / sizes.sum())
    # Cells that resemble the class settle where its border lies, so more of them are kept.
    outside, outside_weights = _sample(background, BACKGROUND_CELLS, rng, LEAST_INTEREST + cosines)
    weights = np.r_[foreground_weight(filled) * inside_weights, (1 - filled) * outside_weights]
    chosen = np.r_[inside, outside]
    return _shot(cells.features(chosen), is_marked[chosen], weights)


def unlikeness(cosines: Floats) -> Floats:
    """From the cosines between signatures: 1 for another kind of thing, 0 for a lookalike."""
    return np.interp(cosines, [BACKGROUND_COSINE, LOOKALIKE_COSINE], [1, 0])


def _sample(
    weights: Floats, count: int, rng: np.random.Generator, interest: Floats | float = 1.0
) -> tuple[Ints, Floats]:
    """Importance sampling: some cells, and weights that sum to 1 with which they stand for all."""
    chances = weights * interest
    if not chances.any():
        return np.empty(0, int), np.empty(0)
    draws = (np.arange(count) + rng.random()) / count * chances.sum()
    chosen, repeats = np.unique(np.searchsorted(np.cumsum(chances), draws), return_counts=True)
    standing_for = repeats * weights[chosen] / chances[chosen]
    return chosen, standing_for / standing_for.sum()


def _shot(features: Floats, shares: Array, weights: Floats) -> Shot:
    return Shot(features, shares.astype(np.float32), weights.astype(np.float32))
