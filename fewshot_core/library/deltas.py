"""Lossless delta coding of colours and positions, which differ little between neighbours."""

import numpy as np

from fewshot_core.arrays import Array, Floats

STEPS_PER_METRE = 1024  # a power of two, so that floats hold each step exactly
NO_POSITION = -(2**31)  # stands for NaN among the steps
DELTA_OFFSET = 128  # keeps a small negative delta within the lowest byte
WORDS = {"uint8": "u1", "float32": "<u4", "float64": "<u4"}  # in which each type is coded


def rounded_to_steps(metres: Floats) -> Floats:
    """To about a millimetre. Only such positions can be coded."""
    return np.rint(metres * STEPS_PER_METRE) / STEPS_PER_METRE


def to_deltas(array: Array) -> Array | None:
    """[..., C] values as [B, C, ...] bytes, the lowest first. None if that would lose anything."""
    if array.ndim < 2 or not array.size or str(array.dtype) not in WORDS:
        return None
    channels = np.ascontiguousarray(np.moveaxis(array, -1, 0))
    words = channels if array.dtype == np.uint8 else _steps(channels)
    if words is None:
        return None
    deltas = words + DELTA_OFFSET
    deltas[..., 1:] -= words[..., :-1]
    return np.ascontiguousarray(np.moveaxis(deltas[..., None].view(np.uint8), -1, 0))


def from_deltas(planes: Array, dtype: str) -> Array:
    word = WORDS[dtype]
    deltas = np.stack(list(planes), axis=-1).view(word)[..., 0]
    channels = np.cumsum(deltas - DELTA_OFFSET, axis=-1, dtype=word)
    if dtype != "uint8":
        channels = _metres(channels.view("<i4"), dtype)
    return np.moveaxis(channels, 0, -1)


def _steps(metres: Floats) -> Array | None:
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.where(np.isnan(metres), NO_POSITION, metres * STEPS_PER_METRE).astype("<i4")
    if not np.array_equal(_metres(steps, str(metres.dtype)), metres, equal_nan=True):
        return None
    return steps.view("<u4")


def _metres(steps: Array, dtype: str) -> Floats:
    metres = steps.astype(dtype) / STEPS_PER_METRE
    metres[steps == NO_POSITION] = np.nan
    return metres
