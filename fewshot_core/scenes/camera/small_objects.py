"""The objects in a view that one could pick up, whatever their class.

Such an object is mostly one region. The rules here join the regions of one that is seen in pieces.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.grid import members_of
from fewshot_core.scenes.camera.appearance import (
    Appearance,
    colour_similarity,
    describe,
    largest_face,
    white_balance,
)
from fewshot_core.scenes.camera.cell_graph import NORMAL, OFFSET, SIGHT
from fewshot_core.scenes.camera.partition import Partition

LONGEST_SIDE = 0.5  # metres
FEWEST_CELLS = 8
MOST_PIECES = 64  # in a view; those with the most cells
SAMPLED_POINTS = 160_000  # of a view
SAMPLED_CELLS = 150  # of a piece, to find the gap to another

# Two pieces of one flat face, with something in front of the gap between them.
WIDEST_HIDDEN_GAP = 0.16  # metres
FLAT_SHARE = 0.35  # of a piece's cells, in its largest face
PARALLEL_COSINE = 0.98
PLANE_OFFSET = 0.012  # metres
HIDDEN_COLOUR_SIMILARITY = 0.5
GAP_STEPS = np.linspace(0.2, 0.8, 5)[:, None]  # where along the gap it is checked
OCCLUDER_LEAD = 0.005  # metres by which something must be nearer to the sensor, to hide a spot

# A bowl's or mug's near wall from outside, and its far wall from inside.
CURVED = 0.5  # convexity
RIM_STEP = 0.015  # metres between the two walls' tops
WIDEST_RIM_GAP = 0.06  # metres
HOLLOW_COLOUR_SIMILARITY = 0.6

# A handle, or a pot's bottom.
PART_SHARE = 0.25  # of the main piece's cells
WIDEST_PART_GAP = 0.015  # metres
PART_COLOUR_SIMILARITY = 0.76


@dataclass(frozen=True)
class SmallObjects:
    of_supervoxel: Ints  # [S] -1 where a supervoxel is part of none
    appearances: list[Appearance]


@dataclass(frozen=True)
class _Piece:
    region: int
    nodes: Floats
    points: Floats  # [N, 6]
    appearance: Appearance

    @cached_property
    def outline(self) -> Floats:
        return self.nodes[:: len(self.nodes) // SAMPLED_CELLS + 1, OFFSET]

    @cached_property
    def face(self) -> tuple[Floats, float]:
        return largest_face(self.nodes[:, NORMAL])

    @cached_property
    def on_face(self) -> Floats:
        """A point on its largest face."""
        normal, _ = self.face
        alignment = self.nodes[:, NORMAL] @ normal
        return np.median(self.nodes[alignment >= min(PARALLEL_COSINE, alignment.max()), OFFSET], 0)

    @cached_property
    def convexity(self) -> float:
        """The correlation of positions and normals: 1 outside a ball, -1 inside one."""
        offsets = self.nodes[:, OFFSET] - self.nodes[:, OFFSET].mean(0)
        turns = self.nodes[:, NORMAL] - self.nodes[:, NORMAL].mean(0)
        return float(
            (offsets * turns).sum() / (np.linalg.norm(offsets) * np.linalg.norm(turns) + 1e-9)
        )

    @cached_property
    def top(self) -> float:
        return float(self.nodes[:, OFFSET][:, 2].max())


def find_small_objects(partition: Partition) -> SmallObjects:
    gains = white_balance(partition.scene)
    pieces = _small_regions(partition, gains)
    object_of_region = np.full(partition.region_of_supervoxel.max() + 1, -1)
    appearances = []
    for number, parts in enumerate(_join(pieces, partition)):
        object_of_region[[part.region for part in parts]] = number
        if len(parts) == 1:
            appearances.append(parts[0].appearance)
            continue
        points = np.concatenate([part.points for part in parts])
        normals = np.concatenate([part.nodes[:, NORMAL] for part in parts])
        appearances.append(describe(points, normals, gains))
    return SmallObjects(object_of_region[partition.region_of_supervoxel], appearances)


def _small_regions(partition: Partition, gains: Floats | None) -> list[_Piece]:
    cells = partition.cells
    region_of_cell = partition.region_of_supervoxel[partition.supervoxel_of_cell]
    nodes_of = {
        region: cells.nodes[members]
        for region, members in enumerate(members_of(region_of_cell))
        if len(members) >= FEWEST_CELLS
    }
    small = [
        region
        for region, nodes in nodes_of.items()
        if np.ptp(nodes[:, OFFSET], axis=0).max() <= LONGEST_SIDE
    ]
    small = sorted(small, key=lambda region: -len(nodes_of[region]))[:MOST_PIECES]

    in_small = np.flatnonzero(np.isin(region_of_cell, small)[cells.of_point])
    sample = in_small[:: len(in_small) // SAMPLED_POINTS + 1]
    region_of_sample = region_of_cell[cells.of_point[sample]]
    pieces = []
    for region in small:
        points = cells.points[sample[region_of_sample == region]]
        if len(points):
            appearance = describe(points, nodes_of[region][:, NORMAL], gains)
            pieces.append(_Piece(region, nodes_of[region], points, appearance))
    return pieces


def _join(pieces: list[_Piece], partition: Partition) -> list[list[_Piece]]:
    """The pieces of each object. `pieces` come with the largest first."""
    if not pieces:
        return []
    appearances = [piece.appearance for piece in pieces]
    similarity = colour_similarity(appearances, appearances)
    low = np.array([piece.outline.min(0) for piece in pieces])
    high = np.array([piece.outline.max(0) for piece in pieces])
    box_gaps = np.maximum(low[:, None] - high, low - high[:, None]).clip(0)
    candidates = np.linalg.norm(box_gaps, axis=2) < WIDEST_HIDDEN_GAP
    candidates &= similarity > HIDDEN_COLOUR_SIMILARITY

    occlusion = _Occlusion(partition)
    together = np.zeros(candidates.shape, bool)
    for first, second in np.argwhere(np.triu(candidates, 1)):
        larger = pieces[first]
        smaller = pieces[second]
        together[first, second] = (
            _is_part(smaller, larger, similarity[first, second])
            or _is_hollow(larger, smaller, similarity[first, second])
            or _is_one_face(larger, smaller, occlusion)
        )
    _, group = connected_components(together, directed=False)
    return [[pieces[index] for index in members] for members in members_of(group)]


def _nearest_spots(first: _Piece, second: _Piece) -> tuple[Floats, Floats]:
    distances = cdist(first.outline, second.outline)
    row, column = np.unravel_index(distances.argmin(), distances.shape)
    return first.outline[row], second.outline[column]


def _gap(first: _Piece, second: _Piece) -> float:
    start, end = _nearest_spots(first, second)
    return float(np.linalg.norm(end - start))


def _is_part(part: _Piece, whole: _Piece, similarity: float) -> bool:
    if part.appearance.colours is None or similarity < PART_COLOUR_SIMILARITY:
        return False
    return len(part.nodes) < PART_SHARE * len(whole.nodes) and _gap(part, whole) < WIDEST_PART_GAP


def _is_hollow(first: _Piece, second: _Piece, similarity: float) -> bool:
    if similarity < HOLLOW_COLOUR_SIMILARITY or abs(first.top - second.top) > RIM_STEP:
        return False
    inside, outside = sorted([first, second], key=lambda piece: piece.convexity)
    if inside.convexity > -CURVED or outside.convexity < CURVED:
        return False
    # The inside lies behind the outside. That of the next bowl in a row lies beside or before it.
    backwards = inside.outline.mean(0) - outside.outline.mean(0)
    is_behind = backwards[:2] @ outside.nodes[:, NORMAL].mean(0)[:2] < 0
    return bool(is_behind) and _gap(first, second) < WIDEST_RIM_GAP


def _is_one_face(first: _Piece, second: _Piece, occlusion: "_Occlusion") -> bool:
    first_normal, first_share = first.face
    second_normal, second_share = second.face
    if (
        min(first_share, second_share) < FLAT_SHARE
        or first_normal @ second_normal < PARALLEL_COSINE
    ):
        return False
    if abs((first.on_face - second.on_face) @ (first_normal + second_normal)) / 2 > PLANE_OFFSET:
        return False
    start, end = _nearest_spots(first, second)
    if np.linalg.norm(end - start) > WIDEST_HIDDEN_GAP:
        return False
    return occlusion.hides(start + GAP_STEPS * (end - start), [first.region, second.region])


class _Occlusion:
    def __init__(self, partition: Partition) -> None:
        self._partition = partition

    @cached_property
    def _by_direction(self) -> KDTree:
        return KDTree(self._partition.cells.nodes[:, SIGHT], balanced_tree=False)

    def hides(self, spots: Floats, but_regions: list[int]) -> bool:
        """Whether most of the spots lie behind something that is none of these regions."""
        partition = self._partition
        to_eye = partition.eye - spots
        ranges = np.linalg.norm(to_eye, axis=1) + 1e-9
        _, seen = self._by_direction.query(to_eye / ranges[:, None])
        seen_ranges = np.linalg.norm(partition.eye - partition.cells.nodes[seen, OFFSET], axis=1)
        regions = partition.region_of_supervoxel[partition.supervoxel_of_cell[seen]]
        hidden = (seen_ranges < ranges - OCCLUDER_LEAD) & ~np.isin(regions, but_regions)
        return bool(hidden.mean() > 0.5)
