"""When positions need float64. In float32 a map coordinate is rounded by up to half a metre."""

from typing import Any

import numpy as np

from fewshot_core.arrays import Floats

MAX_FLOAT32_COORDINATE = 4096.0  # metres; up to here float32 has steps below a quarter millimetre


def position_type(positions: Floats) -> "np.dtype[Any]":
    """float32, which every viewer draws, unless these positions would lose precision in it."""
    if positions.dtype == np.float32:
        return np.dtype(np.float32)
    farthest = np.max(abs(positions), where=np.isfinite(positions), initial=0)
    return np.dtype(np.float64 if farthest > MAX_FLOAT32_COORDINATE else np.float32)
