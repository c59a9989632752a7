"""Recorded points made ready for the Segmenter: levelled, and with the part to teach selected."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from fewshot_core.arrays import Array, Bools, Floats
from fewshot_core.clouds.fields import cloud_of, labels_of
from fewshot_core.clouds.floor import is_level_already
from fewshot_core.clouds.levelling import Leveller
from fewshot_core.clouds.mount import read_mount
from fewshot_core.clouds.poses import transform
from fewshot_core.errors import InputError
from fewshot_core.scenes.selection import in_box, in_image

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    labels: list[int] | None = None
    box: tuple[float, ...] | None = None  # centre, then size
    mask: Path | None = None


def to_level(cloud: Floats, mount: Path | None) -> Floats:
    if mount is None and is_level_already(cloud):
        log.info("The cloud lies above z = 0, so it is taken as level already; --mount changes that.")
        return np.eye(4)
    leveller = Leveller(read_mount(mount) if mount else None)
    log.info("Up is from %s.", leveller.source)
    return leveller.to_level(cloud)


def select(points: Array, selection: Selection, mount: Path | None) -> tuple[Floats, Bools]:
    """The level cloud and its mask. With no selection given, it is every point whose `label` is not 0."""
    if sum(map(bool, [selection.labels, selection.box, selection.mask])) > 1:
        raise InputError("Give only one of --label, --box and --mask.")
    cloud = cloud_of(points)
    level = transform(pose := to_level(cloud, mount), cloud)
    if selection.box:
        return level, in_box(level, pose, selection.box[:3], selection.box[3:])
    if selection.mask:
        return level, in_image(cloud, _read_mask(selection.mask))
    try:
        labels = labels_of(points)
    except InputError as error:
        raise InputError(f"{error} Or select with --box or --mask.") from error
    return level, np.isin(labels, selection.labels) if selection.labels else labels > 0


def _read_mask(path: Path) -> Bools:
    """Painted is whatever is neither black nor transparent. A JPEG's black is never quite black."""
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGBA"))
    brightness = pixels[..., :3].max(2) * (pixels[..., 3] > 0)
    return brightness > (brightness.max() // 2 if image.format == "JPEG" else 0)
