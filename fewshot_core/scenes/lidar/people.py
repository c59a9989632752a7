"""People in a scan. The cells propose places, and the plan network looks at the points there."""

import math

import numpy as np
from scipy.special import logit

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.neighbours import pairs_within
from fewshot_core.kernels import kernel, step
from fewshot_core.scenes.lidar.encoder import CellFeatures, Scan
from fewshot_core.scenes.people.card import ScanEvidence
from fewshot_core.scenes.people.finder import FEWEST_POINTS, Candidate, PersonFinder
from fewshot_core.scenes.people.plan_grid import CELL, SLICE, SLICES, PlanGrid

TILE_CELLS = 32  # of the plan, along a side of what is looked at around each place
TILE_M = TILE_CELLS * CELL
TILES_IN_A_ROW = 8
MOST_PLACES = TILES_IN_A_ROW**2
FAINTEST_CELL = 0.2  # a chance of being a person
SUREST_CELLS = 0.98
PLACE_RADIUS_M = 0.4
ON_TILE_M = 0.55  # from its middle; who stands farther out is cut off, and has a tile of their own
BLOCK = 64  # points, that are tested against a tile at once


def scan_candidates(
    finder: PersonFinder, scan: Scan, cells: CellFeatures, chances: Floats, least: float = -math.inf
) -> list[Candidate]:
    """`chances` are the cells'. A peak that no support could raise to `least` is left out.

    The tiles are laid side by side, so the network runs once.
    """
    places = proposed_places(scan, cells, chances, FAINTEST_CELL)
    if not len(places):
        return []
    points, tile = _points_on_tiles(scan.pyramid.xyz, places.astype(np.float32))
    rows = math.ceil(len(places) / TILES_IN_A_ROW)
    columns = math.ceil(len(places) / rows)
    middles = TILE_M * (np.column_stack(np.divmod(np.arange(len(places)), columns)) + 0.5)
    laid_out = over_the_ground(scan, points)
    for coordinates, shifts in zip(laid_out.T, (middles - places).T, strict=False):
        coordinates += shifts.astype(np.float32).take(tile)

    grid = PlanGrid(np.zeros(2), (TILE_CELLS * rows, TILE_CELLS * columns))
    evidence = finder.card.evidence
    least_peak = least - _support(evidence, np.ones(evidence.enough_points))
    found = []
    # By shape alone: given the chances too, it learns to trust them, as simulation bears them out.
    for peak, members in finder.candidates(grid, laid_out, least=least_peak):
        own, off_middle = _on_main_tile(members, tile, laid_out, middles)
        if off_middle < ON_TILE_M:
            own_points = points.take(own)
            own_chances = chances.take(scan.pyramid.cells.of_finer.take(own_points))
            found.append(Candidate(peak + _support(evidence, own_chances), own_points))
    return found


@kernel("i8[::1], i8[:], f4[:, :], f8[:, ::1]")
def _on_main_tile(members: Ints, tile: Ints, xyz: Floats, middles: Floats) -> tuple[Ints, float]:
    """The members on the tile that has most of them, and their mean's distance from its middle."""
    tiles = tile[members]
    main_tile = np.bincount(tiles).argmax()
    own = members[tiles == main_tile]
    east = xyz[own, 0].mean() - middles[main_tile, 0]
    north = xyz[own, 1].mean() - middles[main_tile, 1]
    return own, math.hypot(east, north)


def _support(evidence: ScanEvidence, chances: Floats) -> float:
    """A logit, from the chances of a candidate's points. A few points can look like anything."""
    chance = min(max(chances.sum() / len(chances), 1 - SUREST_CELLS), SUREST_CELLS)
    share = min(len(chances) / evidence.enough_points, 1)
    return float(
        evidence.chance_weight * logit(chance) + evidence.sparseness_weight * math.log(share)
    )


def proposed_places(scan: Scan, cells: CellFeatures, chances: Floats, faintest: float) -> Floats:
    """[P, 2] where likely cells put the middles of their things, the likeliest first."""
    pyramid = scan.pyramid
    likely = np.flatnonzero((chances > faintest) & (pyramid.heights < SLICES * SLICE))
    centres = cells.centres.take(likely, axis=0)[:, :2].astype(np.float64)
    own_chances = chances[likely].astype(np.float64)
    pairs = pairs_within(centres, PLACE_RADIUS_M)
    votes = _with_those_around(own_chances, *pairs)
    points = _with_those_around(pyramid.cells.points[likely], *pairs)
    order = np.argsort(-votes, kind="stable")
    return _cover(centres, own_chances, order[points[order] >= FEWEST_POINTS])


def _with_those_around(values: Floats, first: Ints, second: Ints) -> Floats:
    from_second = np.bincount(first, values.take(second), len(values))
    return values + from_second + np.bincount(second, values.take(first), len(values))


@kernel("f8[:, ::1], f8[::1], i8[::1]")
def _cover(centres: Floats, chances: Floats, order: Ints) -> Floats:
    """Each in turn makes a place, at the mean of those around it, unless one has covered it."""
    is_covered = np.empty(len(centres), np.bool_)
    for cell in range(len(centres)):
        is_covered[cell] = False
    places = np.empty((MOST_PLACES, 2), np.float64)
    count = 0
    for best in order:
        if is_covered[best] or count == MOST_PLACES:
            continue
        east = north = weight = 0.0
        for cell in range(len(centres)):
            x, y = centres[cell, 0], centres[cell, 1]
            if (x - centres[best, 0]) ** 2 + (y - centres[best, 1]) ** 2 <= PLACE_RADIUS_M**2:
                is_covered[cell] = True
                east += chances[cell] * x
                north += chances[cell] * y
                weight += chances[cell]
        places[count, 0], places[count, 1] = east / weight, north / weight
        count += 1
    return places[:count]


def over_the_ground(scan: Scan, points: Ints) -> Floats:
    """[N, 3] those points from the pyramid's origin, with their heights over the local ground."""
    pyramid = scan.pyramid
    ground = pyramid.cells.positions[:, 2] - pyramid.heights
    xyz = pyramid.xyz.take(points, axis=1)
    xyz[2] -= ground.take(pyramid.cells.of_finer.take(points))
    return xyz.T


def _points_on_tiles(xyz: Floats, places: Floats) -> Ints:
    """[2, P]: each point that lies on the tile around a place, and that place."""
    room = xyz.shape[1]
    while True:
        found = np.empty((2, room + 1), np.int64)
        count = _find_on_tiles(xyz[0], xyz[1], places, found)
        if count <= room:
            return found[:, :count]
        room = count


@kernel("f4[::1], f4[::1], f4[:, ::1], i8[:, ::1]", writes="found")
def _find_on_tiles(x: Floats, y: Floats, places: Floats, found: Ints) -> int:
    """It counts all, and notes as many as there is room for."""
    room = found.shape[1] - 1
    count = 0
    for start in range(0, len(x), BLOCK):
        xs, ys = x[start : start + BLOCK], y[start : start + BLOCK]
        for place in range(len(places)):
            east, north = places[place, 0], places[place, 1]
            has_any = False
            for point in range(len(xs)):
                has_any |= _is_on_tile(xs[point] - east, ys[point] - north)
            for point in range(len(xs) if has_any else 0):
                found[0, min(count, room)] = start + point
                found[1, min(count, room)] = place
                count += _is_on_tile(xs[point] - east, ys[point] - north)
    return count


@step
def _is_on_tile(x: float, y: float) -> bool:
    reach = np.float32(TILE_M / 2)
    return (abs(x) < reach) & (abs(y) < reach)  # type: ignore[return-value]
