"""The two linear fits that everything shares: ridge regression and logistic regression."""

import numpy as np
from scipy.special import expit

from fewshot_core.arrays import Floats

NEWTON_STEPS = 7


def fit_ridge(kernel: Floats, targets: Floats, penalties: Floats) -> Floats:
    """The coefficients of N samples, from their [N, N] kernel. A high penalty weighs one less."""
    return np.linalg.solve(kernel + np.diag(penalties), targets)


def fit_logistic(
    features: Floats, targets: Floats, weights: Floats, shrinkage: float, steps: int = NEWTON_STEPS
) -> Floats:
    """[D + 1] coefficients for [N, D] features, the bias last. By Newton's method."""
    inputs = np.pad(features, [(0, 0), (0, 1)], constant_values=1)
    penalty = np.diag(np.full(inputs.shape[1], shrinkage))
    solution = np.zeros(inputs.shape[1], inputs.dtype)
    for _ in range(steps):
        chances = expit(inputs @ solution)
        gradient = (weights * (chances - targets)) @ inputs + penalty @ solution
        scaled = inputs * np.sqrt(weights * chances * (1 - chances))[:, None]
        solution -= np.linalg.solve(scaled.T @ scaled + penalty, gradient)
    return solution
