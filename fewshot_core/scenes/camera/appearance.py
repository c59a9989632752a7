"""What tells one particular object from others of its kind: its colours and its size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from fewshot_core.arrays import Floats
from fewshot_core.geometry.box import trimmed_range
from fewshot_core.scenes.camera.encoders import Modality, Scene

# A colour histogram's axes: log(red / green), log(yellow / blue) and log(brightness).
COLOUR_BINS = np.array([22, 22, 8])
LOWEST_COLOUR = np.array([-1.65, -1.65, -2.0])
HIGHEST_COLOUR = np.array([1.65, 1.65, 0.6])
BIN_BLUR = (0.5, 0.5, 0.35)  # bins
BLACK_LEVEL = 0.03  # added before the logarithm, as the hue of a dark pixel is noise
SHARE_POWER = 0.27  # a low power lets a small logo count nearly as much as the ground colour
BALANCED_GREY = 0.55  # what a view's mean colour is scaled to
SAMPLED_PIXELS = 5000  # for a view's mean colour
SAMPLED_POINTS = 2500  # for an object's colours
BOX_POINTS = 600  # for its sides

FACE_COSINE = 0.97  # between the normals of one flat face
SAMPLED_NORMALS = 200
BOX_TURNS = np.radians(np.arange(0, 180, 5))  # a quarter turn apart, two of them make a rectangle
STRAY_SHARE = 0.01  # of the points, on each side of a box
SIDE_NOISE = 0.01  # metres

# The logit that two objects are the same one.
MATCH_BIAS = -4.2
COLOUR_WEIGHT = 3.7  # for each factor of e by which the histograms' distance shrinks
SIDE_WEIGHTS = np.array([6.1, 3.1, 1.5])  # for the root of the log ratio, the longest side first
SIDE_TOLERANCE = 0.01  # a log ratio that measuring alone causes
COLOURLESS_SIMILARITY = 0.87  # is assumed where either has no colours


@dataclass(frozen=True)
class Appearance:
    sides: Floats  # [3] metres, the longest first, of a box that may lie in any way
    colours: Floats | None  # [2, bins] unit histograms: as seen, and with the light taken out


def white_balance(scene: Scene) -> Floats | None:
    """The [3] gains that make the view's mean colour grey. None if the view has no colours."""
    if scene.richest is Modality.SHAPE:
        return None
    pixels = np.arange(0, scene.valid.size, scene.valid.size // SAMPLED_PIXELS + 1)
    colours = np.nan_to_num(scene.cloud[np.unravel_index(pixels, scene.valid.shape)][:, 3:])
    colours = colours.clip(0, 1)
    lit = colours.any(1)  # many drivers give a pixel without depth no colour
    mean = colours[lit].sum(0) / max(lit.sum(), 1)
    return BALANCED_GREY / np.maximum(mean, BLACK_LEVEL)


def describe(points: Floats, normals: Floats, gains: Floats | None) -> Appearance:
    """From an object's [N, 6] points, its cells' normals, and the view's `white_balance`."""
    sides = _sides(points[:: len(points) // BOX_POINTS + 1, :3], normals)
    if gains is None:
        return Appearance(sides, None)
    rgb = points[:: len(points) // SAMPLED_POINTS + 1, 3:]
    return Appearance(sides, np.stack([_histogram(rgb), _histogram(rgb * gains)]))


def largest_face(normals: Floats) -> tuple[Floats, float]:
    """The normal that most cells share, and their share."""
    sample = normals[:: len(normals) // SAMPLED_NORMALS + 1]
    agreeing = sample @ sample.T > FACE_COSINE
    np.fill_diagonal(agreeing, True)
    face = agreeing[agreeing.sum(1).argmax()]
    normal = sample[face].mean(0)
    return normal / (np.linalg.norm(normal) + 1e-9), float(face.mean())


def colour_similarity(first: Sequence[Appearance], second: Sequence[Appearance]) -> Floats:
    """[first, second] in 0..1.

    A view's mean colour changes with the light, but also with the table. So colours are compared
    both as seen and balanced, and the better match counts.
    """
    similarity = np.full((len(first), len(second)), COLOURLESS_SIMILARITY)
    rows = {row: one.colours for row, one in enumerate(first) if one.colours is not None}
    columns = {column: one.colours for column, one in enumerate(second) if one.colours is not None}
    if rows and columns:
        both_ways = np.stack(list(rows.values()), 1) @ np.stack(
            list(columns.values()), 1
        ).transpose(0, 2, 1)
        similarity[np.ix_(list(rows), list(columns))] = both_ways.max(0)
    return similarity


def match_logits(seen: Sequence[Appearance], known: Sequence[Appearance]) -> Floats:
    """[seen, known] logits that the two are the same object."""
    colour_distance = np.maximum(1 - colour_similarity(seen, known), 1e-3)
    log_ratios = _log_sides(seen)[:, None] - _log_sides(known)
    side_distance = np.sqrt(abs(log_ratios) + SIDE_TOLERANCE) @ SIDE_WEIGHTS
    return MATCH_BIAS - COLOUR_WEIGHT * np.log(colour_distance) - side_distance


def best_match(seen: Sequence[Appearance], known: Sequence[Appearance]) -> Floats:
    """[seen] logits; minus infinity if nothing is known."""
    return match_logits(seen, known).max(1, initial=-np.inf)


def _log_sides(objects: Sequence[Appearance]) -> Floats:
    return np.log(np.array([one.sides for one in objects]).reshape(-1, 3) + SIDE_NOISE)


def _histogram(rgb: Floats) -> Floats:
    red, green, blue = np.log(rgb.T + BLACK_LEVEL)
    colours = np.column_stack([red - green, (red + green) / 2 - blue, (red + green + blue) / 3])
    places = (colours - LOWEST_COLOUR) / (HIGHEST_COLOUR - LOWEST_COLOUR) * COLOUR_BINS
    bins = np.ravel_multi_index(tuple(places.T.astype(np.intp)), tuple(COLOUR_BINS), mode="clip")
    counts = np.bincount(bins, minlength=COLOUR_BINS.prod()).astype(np.float32)
    histogram = gaussian_filter(counts.reshape(COLOUR_BINS), BIN_BLUR, mode="nearest").ravel()
    histogram **= SHARE_POWER
    return histogram / np.linalg.norm(histogram)


def _sides(xyz: Floats, normals: Floats) -> Floats:
    """Of the box that lies on the largest flat face, and is smallest across it."""
    normal, _ = largest_face(normals)
    axes = np.linalg.svd(normal[None])[2]  # the normal, then two directions across it
    across = np.outer(np.cos(BOX_TURNS), axes[1]) + np.outer(np.sin(BOX_TURNS), axes[2])
    low, high = trimmed_range(np.vstack([axes[0], across]) @ xyz.T, STRAY_SHARE)
    extents = high - low
    lengths, widths = extents[1:].reshape(2, -1)
    best = (lengths * widths).argmin()
    return np.sort([extents[0], lengths[best], widths[best]])[::-1]
