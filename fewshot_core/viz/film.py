"""Figures as a picture or an animation."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from fewshot_core.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif")
MAX_FRAMES = 150  # of a GIF; callers skip frames to stay below


class Film:
    """A GIF holds every figure that is added. A PNG or JPEG holds the last."""

    def __init__(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(
                f"Pictures are PNG, JPEG or GIF. End {path.name!r} in .png, .jpg or .gif."
            )
        self.moves = suffix == ".gif"
        self._path = path
        self._frames: list[Image.Image] = []

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, figure: Figure) -> None:
        if not self.moves:
            self._frames.clear()
        self._frames.append(_render(figure))

    def save(self, period: float = 0.2) -> None:
        """`period` is the seconds from one frame to the next."""
        first, *rest = self._frames
        if not self.moves:
            first.save(self._path)
            return
        milliseconds = 1000 * period
        first.save(self._path, save_all=True, append_images=rest, duration=milliseconds, loop=0)


def _render(figure: Figure) -> Image.Image:
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may have letters that the font lacks
        figure.savefig(png, format="png")
    return Image.open(png).convert("RGB")
