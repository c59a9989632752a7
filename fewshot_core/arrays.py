"""Array types. Docstrings give the axes; units are metres and seconds, with x forward, y left and z up."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewshot_core.errors import InputError

Array = NDArray[Any]
Floats = NDArray["np.floating[Any]"]  # quoted for NumPy 1.21
Ints = NDArray["np.integer[Any]"]
Bools = NDArray[np.bool_]


def as_floats(values: ArrayLike, what: str) -> Floats:
    """float32 stays as it is; all else becomes float64, which can hold map coordinates and clock times."""
    try:
        return np.asarray(
            values, np.float32 if getattr(values, "dtype", None) == np.float32 else np.float64
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers: {error}") from error


def as_columns(points: Array) -> Array:
    """[..., C] points as a [C, N] view. Clouds that we make are stored column by column, where NumPy is fastest."""
    return points.reshape(-1, points.shape[-1]).T
