"""Tells taught gestures apart by what differs between them, and not by all that they show."""

from collections.abc import Sequence

import numpy as np

from fewshot_core import fitting
from fewshot_core.arrays import Floats
from fewshot_core.gestures.matching import Gesture

PENALTY = 0.14  # for each example of a gesture, so that gestures weigh the same however many
MAX_EXAMPLES = 20  # of a gesture, spread evenly over all that it has
OTHER_MOTION_PENALTY = 1.5  # higher, as a taught gesture may well be like one of these


def fit_ridge(other_motions: Sequence[Floats], *taught: Gesture) -> Floats:
    """[K, D] weights that score 1 on a gesture's own examples, and 0 on everything else."""
    examples = [gesture.examples for gesture in taught if gesture.examples is not None]
    chosen = [some[:: (len(some) - 1) // MAX_EXAMPLES + 1] for some in examples]
    counts = [len(some) for some in chosen]
    rows = np.vstack([*chosen, *other_motions])
    labels = np.repeat(np.arange(len(chosen)), counts)

    targets = np.zeros((len(rows), len(chosen)))
    targets[np.arange(len(labels)), labels] = 1
    penalties = np.full(len(rows), OTHER_MOTION_PENALTY)
    penalties[: len(labels)] = PENALTY * np.repeat(counts, counts)
    dual_weights = fitting.fit_ridge(rows @ rows.T, targets, penalties)
    return (dual_weights.T @ rows).astype(np.float32)
