"""Groups the pieces of a class of large objects, such as a chair's back and legs, into objects."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.geometry.box import Size, reach_of
from fewshot_core.geometry.grid import members_of
from fewshot_core.scenes.camera.cell_graph import OFFSET
from fewshot_core.scenes.camera.partition import Partition
from fewshot_core.scenes.objects import LARGEST_OBJECT

STRAY_SHARE = 0.02  # of a piece's cells, on each side
MOST_GROWTH = 1.15  # of an object that is already larger, by taking in a piece
SPLIT_WIDTH = 1.35  # times the examples' width, from which a piece may be several objects
SPLIT_AREA_SHARE = 0.5  # of its largest part, that the other parts must have together
EXAMPLE_SLACK = 1.1  # as the largest piece may be only a chair's back
WIDEST_GAP = 0.3  # times the examples' width, between pieces of one object


@dataclass(frozen=True)
class Group:
    supervoxels: Ints
    low: Floats  # how far it reaches along DIRECTIONS
    high: Floats
    area: float

    @property
    def size(self) -> Size:
        return Size.between(self.low, self.high, self.area)


def group_of(partition: Partition, supervoxels: Ints) -> Group:
    cells = partition.cells_of(supervoxels)
    low, high = reach_of(partition.cells.nodes[cells, OFFSET], STRAY_SHARE)
    area = float(partition.area_of_cell[cells].sum())
    return Group(supervoxels, low, high, area)


def pieces_of(partition: Partition, chosen: Bools) -> list[Group]:
    """The chosen supervoxels, in parts that hang together and cross no border. Largest first."""
    links = partition.links
    region = partition.region_of_supervoxel
    holding = chosen[links.first] & chosen[links.second]
    holding &= region[links.first] == region[links.second]
    supervoxels = np.flatnonzero(chosen)
    _, piece = np.unique(links.components(holding)[supervoxels], return_inverse=True)
    pieces = [group_of(partition, supervoxels[members]) for members in members_of(piece)]
    return sorted(pieces, key=lambda one: -one.area)


def group_objects(partition: Partition, chosen: Bools, usual: Size) -> list[Group]:
    pieces = []
    for piece in pieces_of(partition, chosen):
        pieces += _split(partition, piece, usual)
    return _assemble(pieces, usual)


def largest_object(pieces: list[Group]) -> Size:
    """In an example of several objects: the largest piece, with what stands over and under it."""
    seed = pieces[0].size
    roomy = Size(EXAMPLE_SLACK * seed.width, np.inf, seed.area)
    return _assemble(pieces, roomy)[0].size


def _split(partition: Partition, piece: Group, usual: Size) -> list[Group]:
    """A piece that is too wide is several objects that touch, if it falls into like parts."""
    if piece.size.width <= SPLIT_WIDTH * usual.width or len(piece.supervoxels) == 1:
        return [piece]
    parts = _assemble([group_of(partition, one) for one in piece.supervoxels[:, None]], usual)
    largest, *others = sorted((part.area for part in parts), reverse=True)
    return parts if sum(others) > SPLIT_AREA_SHARE * largest else [piece]


def _assemble(pieces: list[Group], usual: Size) -> list[Group]:
    """Each piece joins the object that grows least by it, unless that outgrows the examples.

    An object is known by its largest piece, its seed, and the arrays have a row for each seed.
    """
    if not pieces:
        return []
    pieces = sorted(pieces, key=lambda one: -one.area)
    low = np.array([piece.low for piece in pieces])
    high = np.array([piece.high for piece in pieces])
    widths, heights, areas = np.transpose([piece.size for piece in pieces])
    usual_height = max(usual.height, usual.width)  # an example's lower half is often hidden
    widest = np.maximum(LARGEST_OBJECT * usual.width, MOST_GROWTH * widths)
    tallest = np.maximum(LARGEST_OBJECT * usual_height, MOST_GROWTH * heights)

    seed_of = np.arange(len(pieces))
    for number, piece in enumerate(pieces):
        seeds = np.flatnonzero(seed_of[:number] == np.arange(number))
        gaps = np.maximum(low[seeds] - piece.high, piece.low - high[seeds]).max(1)
        joint = np.maximum(high[seeds], piece.high) - np.minimum(low[seeds], piece.low)
        fits = gaps <= WIDEST_GAP * usual.width
        fits &= joint[:, :-1].max(1) <= widest[seeds]
        fits &= joint[:, -1] <= tallest[seeds]
        if not fits.any():
            continue
        growth = (joint - high[seeds] + low[seeds])[:, :-1].mean(1) + gaps.clip(0)
        seed = seeds[np.where(fits, growth, np.inf).argmin()]
        seed_of[number] = seed
        low[seed] = np.minimum(low[seed], piece.low)
        high[seed] = np.maximum(high[seed], piece.high)

    objects = []
    for seed, members in enumerate(members_of(seed_of)):
        if len(members):
            supervoxels = np.concatenate([pieces[member].supervoxels for member in members])
            objects.append(Group(supervoxels, low[seed], high[seed], areas[members].sum()))
    return objects
