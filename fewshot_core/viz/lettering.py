"""Names in figures: in letters that the font has, and beside what they name."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from anyascii import anyascii
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, get_font
from matplotlib.transforms import Bbox

from fewshot_core.arrays import Floats

FONT = "DejaVu Sans"  # Matplotlib's own
TAG_LETTER_POINTS = 8
TAG_GAPS = (5, 16, 30, 48)  # pixels from an outline, the nearest first
TAG_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))
TAG_MARGIN = 3  # pixels around the letters
LEADER_LINE = {"arrowstyle": "-", "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}


class Tag(NamedTuple):
    text: str
    colour: tuple[float, float, float]
    outline: Floats  # [N, 2] of what it names, in the axes' units


def legible(text: str) -> str:
    """A letter that the font lacks is spelt in Latin ones, and dollar signs start no formula."""
    letters = (letter if ord(letter) in _glyphs() else anyascii(letter) for letter in text)
    return "".join(letters).replace("$", r"\$")


def draw_tags(axes: Axes, tags: Sequence[Tag], outlines: Sequence[Floats]) -> None:
    """Each as near to its outline as it can be without hiding an outline or a tag, or not at all.

    Call it last, as it needs the figure's final layout.
    """
    if not tags:
        return
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [_on_screen(axes, outline) for outline in outlines]
    for tag in tags:
        named = _on_screen(axes, tag.outline)
        place = _free_place(named, _size_of(axes, tag.text), taken, within=axes.bbox)
        if place is not None:
            taken.append(place)
            _draw_tag(axes, tag, place, named)


def _free_place(named: Bbox, size: Floats, taken: Sequence[Bbox], within: Bbox) -> Bbox | None:
    for gap, side in product(TAG_GAPS, TAG_SIDES):
        centre = _centre(named) + side * ((named.size + size) / 2 + gap)
        place = Bbox([centre - size / 2, centre + size / 2])
        is_inside = within.contains(*place.min) and within.contains(*place.max)
        if is_inside and not place.count_overlaps(taken):
            return place
    return None


def _draw_tag(axes: Axes, tag: Tag, place: Bbox, named: Bbox) -> None:
    nearest_of_named = _centre(place).clip(named.min, named.max)
    from_screen = axes.transData.inverted().transform
    axes.annotate(
        legible(tag.text),
        xy=tuple(from_screen(nearest_of_named)),
        xytext=tuple(from_screen(_centre(place))),
        size=TAG_LETTER_POINTS,
        ha="center",
        va="center",
        bbox={"facecolor": tag.colour, "linewidth": 0, "pad": 1.5},
        arrowprops=LEADER_LINE | {"color": tag.colour},
        in_layout=False,
    )


def _size_of(axes: Axes, text: str) -> Floats:
    """In pixels, with its margins."""
    sample = axes.text(0, 0, legible(text), size=TAG_LETTER_POINTS)
    size = sample.get_window_extent().size
    sample.remove()
    return np.add(size, 2 * TAG_MARGIN)


def _on_screen(axes: Axes, outline: Floats) -> Bbox:
    pixels = axes.transData.transform(outline)
    return Bbox([pixels.min(0), pixels.max(0)])


def _centre(box: Bbox) -> Floats:
    return np.mean([box.min, box.max], axis=0)


@cache
def _glyphs() -> Collection[int]:
    return frozenset(get_font(findfont(FONT)).get_charmap())
