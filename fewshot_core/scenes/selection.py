"""Ways of saying which points of a cloud are the thing to teach."""

from collections.abc import Sequence

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.clouds.poses import transform
from fewshot_core.errors import InputError


def in_box(level: Floats, to_level: Floats, centre: Sequence[float], size: Sequence[float]) -> Bools:
    """An upright box, with its centre in the sensor's frame. Its size is length, width and height."""
    if not all(edge > 0 for edge in size):
        raise InputError(f"A box of size {tuple(size)} holds nothing. Give three lengths in metres.")
    return (abs(level[..., :3] - transform(to_level, np.array(centre, float))) <= np.array(size) / 2).all(-1)


def in_image(cloud: Floats, mask: Bools) -> Bools:
    """A mask over the camera's picture, at any resolution."""
    if cloud.ndim != 3:
        raise InputError("An image mask needs an organised cloud or depth images. Use a box or a labelled cloud.")
    if abs(mask.shape[0] * cloud.shape[1] / (mask.shape[1] * cloud.shape[0]) - 1) > 0.03:
        sizes = [f"{shape[1]} x {shape[0]}" for shape in (mask.shape, cloud.shape)]
        raise InputError(f"The mask is {sizes[0]} but the view is {sizes[1]}. Draw it on the camera's picture.")
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(mask.shape, cloud.shape, strict=False)
    )
    return mask[np.ix_(rows, columns)]
