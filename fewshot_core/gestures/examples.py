"""An example of a gesture as the library keeps it: the moving points of one clip."""

from numpy.typing import ArrayLike

from fewshot_core.errors import InputError
from fewshot_core.gestures.clips import checked_clip
from fewshot_core.library.schema import Example

MIN_MOVING_POINTS = 3


def as_example(clip: ArrayLike) -> Example:
    moving = checked_clip(clip)
    if len(moving) < MIN_MOVING_POINTS:
        raise InputError("A clip shows no motion. Make the gesture 1 to 4 m in front of the radar.")
    return {"clip": moving}


def check_example(example: Example) -> None:
    """For one that came from elsewhere."""
    as_example(example.get("clip", []))
