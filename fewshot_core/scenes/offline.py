"""A recording's views made ready for the Segmenter: levelled, and with the part to teach selected."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.floor import is_level_already
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.io.limits import check_pixels
from fewshot_core.io.recordings import Recording
from fewshot_core.io.views import View
from fewshot_core.scenes.examples import MaskKind
from fewshot_core.scenes.segmenter import Segmenter
from fewshot_core.scenes.selection import LevelView

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    clicks: list[str] | None = None  # "x,y,z", or "column,row"
    box: tuple[float, ...] | None = None  # centre, then size
    mask: Path | None = None
    labels: list[int] | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, [self.clicks, self.box, self.mask, self.labels])) > 1:
            raise InputError("Give only one of --click, --box, --mask and --label.")

    def select(self, view: LevelView, segmenter: Segmenter) -> tuple[Bools, MaskKind]:
        if self.clicks:
            clicks = [view.to_level(_clicked(text, view.raw.cloud)) for text in self.clicks]
            return segmenter.cut_out(view.cloud, *clicks, eye=view.eye).mask, MaskKind.SOME
        return self.marked(view)

    def marked(self, view: LevelView) -> tuple[Bools, MaskKind]:
        """All but clicks, which need a model. With nothing given, it is every point whose `label` is not 0."""
        if self.box:
            return view.in_box(self.box[:3], self.box[3:]), MaskKind.SOME
        if self.mask:
            return view.in_image(read_mask(self.mask)), MaskKind.ALL
        try:
            return view.labelled(self.labels), MaskKind.ALL
        except InputError as error:
            raise InputError(f"{error} Or select with --click, --box or --mask.") from error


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
        if not self.aligner.is_stated and is_level_already(view.cloud):
            self._say_once(
                "The cloud lies above z = 0, so it is taken as level already; --mount changes that."
            )
            return LevelView(view, np.eye(4))
        level = LevelView.by(self.aligner, view)
        self._say_once(self.aligner.warning or f"Up is from {self.aligner.source}.")
        return level


def _clicked(text: str, cloud: Floats) -> Floats:
    try:
        numbers = np.array(text.strip("()[] ").replace(",", " ").split(), float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) == 3:
        return numbers
    if len(numbers) != 2 or cloud.ndim != 3:
        raise InputError(
            f"A click is x,y,z, or column,row in an organised cloud's picture. This one is {text!r}."
        )
    if not (0 <= numbers[0] < cloud.shape[1] and 0 <= numbers[1] < cloud.shape[0]):
        raise InputError(
            f"The pixel {text} is outside the picture, which is {cloud.shape[1]} x {cloud.shape[0]}."
        )
    return cloud[int(numbers[1]), int(numbers[0]), :3]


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
