"""A class's examples side by side, with the numbers by which they can be removed."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from fewshot_core.arrays import Bools, Floats
from fewshot_core.library.schema import Example
from fewshot_core.scenes.examples import MaskKind, Statement, cloud_in, statement_of
from fewshot_core.scenes.inputs import has_return, is_picture
from fewshot_core.viz.lettering import legible
from fewshot_core.viz.painting import greys

TILE_INCHES = (3.2, 2.7)
TILE_PIXELS = 320
DOTS_PER_INCH = 100
TILES_WIDER_THAN_HIGH = 1.3
UNMARKED_BRIGHTNESS = 0.45
MARK_OPACITY = 0.3
EXAMPLE_COLOUR = np.array([0.1, 1.0, 0.2])
CORRECTION_COLOUR = np.array([1.0, 0.1, 0.1])
GREYS = (0.4, 1.0)  # for the lowest and the highest points, where there are no colours
PLAN_MARGIN = 3.0  # a tile from above is this many times as wide as what is marked
NARROWEST_PLAN = 0.5  # metres
PLAN_PIXELS = 160


def draw_contact_sheet(name: str, examples: Iterable[Example]) -> Figure:
    """What is marked is tinted green, or red in a correction."""
    tiles = [(_caption(statement_of(example)), _tile(example)) for example in examples]
    columns = min(len(tiles), math.ceil(math.sqrt(TILES_WIDER_THAN_HIGH * len(tiles))))
    rows = math.ceil(len(tiles) / columns)
    width, height = TILE_INCHES
    figure = Figure((width * columns, height * rows), DOTS_PER_INCH, constrained_layout=True)
    for number, (caption, tile) in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(tile)
        axes.set_title(f"{number}{caption}")
        axes.set_axis_off()
    figure.suptitle(legible(name))
    return figure


def _caption(statement: Statement) -> str:
    if statement.kind is MaskKind.NOT:
        return ": not this"
    return ": this one" if statement.this_one else ""


def _tile(example: Example) -> Floats:
    cloud = cloud_in(example)
    valid = has_return(cloud)
    colours = _colours(cloud, valid)
    is_correction = statement_of(example).kind is MaskKind.NOT
    tint = CORRECTION_COLOUR if is_correction else EXAMPLE_COLOUR
    tinted = colours + MARK_OPACITY * (tint - colours)
    colours = np.where(example["mask"][..., None], tinted, UNMARKED_BRIGHTNESS * colours)
    if not is_picture(cloud):
        return _from_above(cloud[valid][:, :3], colours[valid], example["mask"][valid])
    stride = math.ceil(max(valid.shape) / TILE_PIXELS)
    return colours[::stride, ::stride].astype(np.float32)


def _colours(cloud: Floats, valid: Bools) -> Floats:
    if cloud.shape[-1] == 6:
        return cloud[..., 3:]
    shades = np.zeros(valid.shape)
    shades[valid] = greys(cloud[valid][:, 2], *GREYS)
    return np.stack([shades] * 3, -1)


def _from_above(xyz: Floats, colours: Floats, marked: Bools) -> Floats:
    """Around what is marked, which is drawn over all else. x points up."""
    low, high = np.percentile(xyz[marked, :2], [1, 99], axis=0)
    width = max(NARROWEST_PLAN, PLAN_MARGIN * (high - low).max())
    pixels = np.floor((0.5 - (xyz[:, :2] - (low + high) / 2) / width) * PLAN_PIXELS)
    in_tile = ((pixels >= 0) & (pixels < PLAN_PIXELS)).all(1)
    order = np.lexsort([xyz[:, 2], marked])
    order = order[in_tile[order]]
    rows, columns = pixels[order].astype(int).T
    tile = np.zeros((PLAN_PIXELS, PLAN_PIXELS, 3), np.float32)
    tile[rows, columns] = colours[order]
    return tile
