"""Figures as a picture or an animation."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from fewshot_core.errors import InputError

MOST_FRAMES = 150


class Film:
    """A GIF holds every figure that is added; a PNG or JPEG the last."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".gif"):
            raise InputError(
                f"Pictures are PNG, JPEG or GIF. End {path.name!r} in .png, .jpg or .gif."
            )
        self._path = path
        self.moves = path.suffix.lower() == ".gif"
        self._frames = list[Image.Image]()

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, figure: Figure) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph"
            )  # a name may have letters that the font lacks
            figure.savefig(buffer := io.BytesIO(), format="png")
        self._frames = [*(self._frames if self.moves else []), Image.open(buffer).convert("RGB")]

    def save(self, period: float = 0.2) -> None:
        first, *rest = self._frames
        if self.moves:
            first.save(
                self._path, save_all=True, append_images=rest, duration=1000 * period, loop=0
            )
        else:
            first.save(self._path)
