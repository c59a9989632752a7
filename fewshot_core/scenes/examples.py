"""An example of a class as the library keeps it: a whole view, a mask, and what the mask means."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.library.packing import Example
from fewshot_core.scenes.inputs import checked_cloud, has_return
from fewshot_core.scenes.voxels import voxelise

FEW_POINTS, NEARLY_ALL = 100, 0.98


class MaskKind(IntEnum):
    ALL = 0  # everything of the class that is in view
    SOME = 1  # of the class; the rest is unknown
    NOT = 2  # not of the class; the rest is unknown


def as_example(cloud: ArrayLike, mask: ArrayLike, meaning: MaskKind) -> Example:
    points, selected = checked_cloud(cloud), np.asarray(mask)
    if selected.shape != points.shape[:-1] or selected.dtype.kind not in "buif":
        raise InputError(
            f"The mask must be {list(points.shape[:-1])} booleans, like the cloud. It is {list(selected.shape)}."
        )
    if not (valid := has_return(points)).any():
        raise InputError(
            "The cloud has no valid point. Check the sensor, and stand within its range."
        )
    if not ((selected > 0) & valid).any():
        raise InputError(
            "The mask selects no point that has a position. Select part of the object that the sensor sees."
        )
    colours = (np.nan_to_num(points[..., 3:]).clip(0, 1) * 255).round().astype(np.uint8)
    stated = {} if meaning is MaskKind.ALL else {"meaning": np.array(meaning, np.uint8)}
    return {"xyz": points[..., :3], "colours": colours, "mask": selected > 0, **stated}


def check_example(example: Example) -> None:
    """For one that came from elsewhere: it must be what teaching would have stored."""
    try:
        sound = as_example(cloud_in(example), example["mask"], meaning_of(example))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"An example is not a view with a mask: {error}") from error
    if any(
        (example[name].shape, example[name].dtype) != (array.shape, array.dtype)
        for name, array in sound.items()
    ):
        raise InputError("An example's arrays are not of the documented types.")
    voxelise(
        cloud_in(sound)[has_return(sound["xyz"])]
    )  # refuses a view that is too large to learn from


def cloud_in(example: Example) -> Floats:
    return np.concatenate([example["xyz"], example["colours"] / np.float32(255)], -1)


def meaning_of(example: Example) -> MaskKind:
    return MaskKind(int(example.get("meaning", MaskKind.ALL)))


def verdict(name: str, mask: Bools, meaning: MaskKind) -> str:
    if meaning is MaskKind.NOT:
        return f"Learned that these {mask.sum()} points are not {name!r}."
    return f"Learned an example of {name!r} from {mask.sum()} points."


def advise(example: Example) -> list[str]:
    marked, advice = example["mask"][has_return(example["xyz"])], []
    if marked.sum() < FEW_POINTS:
        advice.append(f"Only {marked.sum()} points are marked. Add an example from closer up.")
    if marked.mean() > NEARLY_ALL:
        advice.append(
            "Nearly every point is marked. Add an example that also shows what surrounds it."
        )
    return advice
