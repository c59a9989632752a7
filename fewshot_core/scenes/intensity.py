"""A LiDAR's intensity, in a form that is the same whatever the maker's scale."""

import numpy as np

from fewshot_core.arrays import Array, Floats

SAMPLED_POINTS = 2000
STORED_STEPS = 256


def relative_intensity(points: Floats) -> Floats | None:
    """For [N, C] returns: 0..1, and a half at their median. None if they have no intensity.

    Simulators fill the field with one value, which is no intensity either.
    """
    if points.shape[1] != 4:
        return None
    values = points[:, 3].astype(np.float32)
    values[~np.isfinite(values)] = 0
    values -= min(values.min(), 0)  # some are in decibels
    sample = values[:: len(values) // SAMPLED_POINTS + 1]
    if sample.min() == sample.max():
        return None
    return values / (values + np.median(sample[sample > 0]))


def packed_intensity(relative: Floats) -> Array:
    return (relative * STORED_STEPS).round().clip(0, STORED_STEPS - 1).astype(np.uint8)


def unpacked_intensity(packed: Array) -> Floats:
    """In multiples of the median, so that `relative_intensity` gives what was packed."""
    values = packed.astype(np.float32)
    return values / (STORED_STEPS - values)
