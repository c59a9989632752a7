"""The sensors that can see gestures. Each has a front end, and the rest is common to all."""

from collections.abc import Callable
from typing import Protocol

from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats
from fewshot_core.gestures.radar import RadarFrontEnd


class FrontEnd(Protocol):
    """Turns a sensor's frames into the [N, 4] x, y, z and velocity of what people move."""

    is_moving: bool  # whether the frames show that the sensor itself moves

    @property
    def clutter(self) -> list[str]:
        """A phrase for each thing that is ignored because it always moves."""

    def level(self, points: ArrayLike, pose: Floats | None) -> tuple[Floats, Floats | None]:
        """Check a frame and turn z up. Returns it with the part of `pose` that was applied."""

    def separate(self, time: float, points: Floats) -> tuple[Floats, Floats]:
        """What moves in a level frame: people's points, and clutter. A missing frame is empty."""

    def reset(self) -> None:
        """Forget the frames so far."""


FRONT_ENDS: dict[str, Callable[[], FrontEnd]] = {
    "radar": RadarFrontEnd,
}
