"""Kernel ridge regression on the features of whole supervoxels: a class's second vote."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.fitting import fit_ridge
from fewshot_core.scenes.shots import Shot, joined_shots

SHARPNESS = 2.0  # of the kernel, per unit of cosine
SHRINKAGE = 0.005
MOST_SUPPORT = 1200  # supervoxels, of all of a class's examples


@dataclass(frozen=True)
class KernelRidge:
    support: Floats  # [M, D] unit features
    coefficients: Floats  # [M]
    is_positive: Bools  # [M]

    @classmethod
    def fit(cls, shots: Sequence[Shot]) -> "KernelRidge":
        """Scaled so that the examples themselves score 1 on average."""
        shot = joined_shots(shots, MOST_SUPPORT)
        kernel = _kernel(shot.features @ shot.features.T).astype(np.float64)
        coefficients = fit_ridge(kernel, shot.shares, SHRINKAGE / shot.weights)
        own_score = np.average(kernel @ coefficients, weights=shot.weights * shot.shares)
        coefficients /= max(own_score, 1e-3)
        is_positive = shot.shares == shot.shares.max()  # a mere lookalike may still be corrected
        return cls(shot.features, coefficients.astype(np.float32), is_positive)

    def score(self, features: Floats) -> tuple[Floats, Floats]:
        """For [S, D] unit features: the score, and the cosine to the nearest part of an example."""
        cosines = features @ self.support.T
        return _kernel(cosines) @ self.coefficients, cosines[:, self.is_positive].max(1)


def _kernel(cosines: Floats) -> Floats:
    return np.exp(SHARPNESS * (cosines - 1))
