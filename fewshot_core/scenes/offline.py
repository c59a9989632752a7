"""A recording's views made ready for the Segmenter: levelled, and with the part to teach selected."""

import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_core.arrays import Bools
from fewshot_core.errors import InputError
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.io.limits import check_pixels
from fewshot_core.io.recordings import Recording
from fewshot_core.io.views import View
from fewshot_core.scenes.level_view import LevelView
from fewshot_core.scenes.selection import Selection  # noqa: F401  (until replay.py has moved)

log = logging.getLogger(__name__)


class LevelRecording:
    def __init__(
        self, path: Path, topic: str | None = None, mount: Path | None = None, fixed_frame: str = ""
    ) -> None:
        self.path = path
        self._recording = Recording(path, topic)
        self.aligner = GravityAligner(self._recording.transforms, fixed_frame, mount)
        self._say_once = cache(log.info)

    def __len__(self) -> int:
        return len(self._recording)

    def __iter__(self) -> Iterator[LevelView]:
        """Views that cannot be levelled are left out: most bags have some from before their TF begins."""
        failures: list[str] = []
        for view in self._recording:
            try:
                yield self._levelled(view)
            except InputError as error:
                failures.append(str(error))
        if failures and len(failures) >= len(self._recording):
            raise InputError(failures[0])
        if failures:
            log.warning("%d views were left out. The first: %s", len(failures), failures[0])

    def view(self, number: int | None) -> LevelView:
        """Without a number, the first that can be levelled."""
        first = next(iter(self), None) if number is None else None
        return first or self._levelled(self._recording.view(number or 0))

    def _levelled(self, view: View) -> LevelView:
        if view.warning:
            self._say_once(view.warning)
        level = LevelView.by(self.aligner, view)
        self._say_once(self.aligner.warning or f"Up is from {self.aligner.source}.")
        return level


def read_mask(path: Path) -> Bools:
    """Painted is whatever is neither black nor transparent. A JPEG's black is never quite black."""
    try:
        with Image.open(
            path, formats=["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP", "GIF"]
        ) as image:
            check_pixels(*image.size)
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the mask {path}: {error}. Save it as a PNG of the view's size."
        ) from error
    brightness = pixels[..., :3].max(2) * (pixels[..., 3] > 0)
    return brightness > (brightness.max() // 2 if image.format == "JPEG" else 0)
