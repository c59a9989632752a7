"""How one cloud is levelled, and on what grounds."""

from dataclasses import dataclass

from fewshot_core.arrays import Floats


@dataclass(frozen=True)
class Alignment:
    pose: Floats  # from the sensor's frame to one with z up from the floor
    source: str  # completes "Up is from ..."
    warning: str = ""
    to_fixed: Floats | None = None  # from the sensor's frame to the fixed frame, if that holds
    is_ambiguous: bool = False  # another way up is nearly as likely; the warning names both


def lowered(pose: Floats, metres: float) -> Floats:
    """The pose that leaves every point this much lower."""
    moved = pose.copy()
    moved[2, 3] -= metres
    return moved
