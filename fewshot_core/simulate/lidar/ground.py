"""The ground: a road, perhaps a crossing, and plots beside them with kerbs, pavements and banks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fewshot_core.arrays import Array, Floats, Ints

SURFACES = ("road", "sidewalk", "terrain", "parking", "floor")
ROAD, SIDEWALK, TERRAIN, PARKING, FLOOR = range(len(SURFACES))
STEP_M = 0.04  # across a profile
STEPS = 1500
ROAD_STEPS = 250  # of a profile, that lie within the road
OFFSETS_M = STEP_M * (np.arange(STEPS) - ROAD_STEPS)  # from the road's edge
PLOTS = 8  # on each side, after which they repeat
CORNER_RADIUS_M = 5.0
MARCH_RANGES_M = np.geomspace(1.5, 130, 11, dtype=np.float32)
BISECTIONS = 6


@dataclass(frozen=True)
class Ground:
    """Each plot has a profile: a row of the tables, over OFFSETS_M. The road runs along x."""

    half_width: float
    crossing: float  # the x of a second road, which may be out of sight
    plot_length: float
    heights: Floats  # [2 * PLOTS, STEPS]
    surfaces: Ints  # indices into SURFACES
    reflectivity: Floats
    frontages: tuple[float, float]  # metres from the right and the left edge to the gardens

    def cell(self, x: Array, y: Array) -> Ints:
        """Where positions lie in the flattened tables."""
        plot = np.floor(x / self.plot_length).astype(np.int32) % PLOTS + PLOTS * (y > 0)
        step = (self.offset(x, y) / STEP_M + ROAD_STEPS).clip(0, STEPS - 1).astype(np.int32)
        return plot * STEPS + step

    def offset(self, x: Array, y: Array) -> Floats:
        """Metres from the nearest road's edge; negative on it."""
        to_main = abs(y) - self.half_width
        to_crossing = abs(x - self.crossing) - self.half_width
        rounding = (CORNER_RADIUS_M - abs(to_main - to_crossing)).clip(0) ** 2
        return np.minimum(to_main, to_crossing) - rounding / (4 * CORNER_RADIUS_M)

    def height(self, x: float, y: float) -> float:
        return float(self.heights.take(self.cell(np.float32(x), np.float32(y))))  # type: ignore[arg-type]

    def meet(self, eye: Floats, rays: Floats) -> Floats:
        """How far along each ray the ground is; the last of MARCH_RANGES_M if it is farther."""
        start = eye.astype(np.float32)

        def clearance(directions: Floats, ranges: Floats) -> Floats:
            x, y, z = start[:, None] + directions * ranges
            return z - self.heights.take(self.cell(x, y))

        directions = np.ascontiguousarray(rays.T, np.float32)
        beyond = np.zeros(len(rays), int)
        flying = np.arange(len(rays))
        for index, distance in enumerate(MARCH_RANGES_M):
            has_landed = clearance(directions.take(flying, axis=1), distance) < 0
            beyond[flying[has_landed]] = index + 1
            flying = flying[~has_landed]

        landed = np.flatnonzero(beyond)
        directions = directions.take(landed, axis=1)
        bounds = np.r_[np.float32(0), MARCH_RANGES_M]
        near = bounds[beyond[landed] - 1]
        step = bounds[beyond[landed]] - near
        for _ in range(BISECTIONS):
            step = step / 2
            near = near + step * (clearance(directions, near + step) > 0)
        above = clearance(directions, near)
        below = clearance(directions, near + step)
        ranges = np.full(len(rays), MARCH_RANGES_M[-1], float)
        ranges[landed] = near + step * (above / (above - below + 1e-9)).clip(0, 1)
        return ranges


def level_ground(surface: int, rng: Generator) -> Ground:
    shape = (2 * PLOTS, STEPS)
    reflectivity = np.full(shape, rng.uniform(0.1, 0.4))
    heights = np.zeros(shape, np.float32)
    return Ground(5.0, 1e3, 20.0, heights, np.full(shape, surface), reflectivity, (0.0, 0.0))


def street_ground(rng: Generator, half_width: float, is_rural: bool) -> Ground:
    asphalt = rng.uniform(0.1, 0.3)
    paving = asphalt * rng.uniform(0.9, 1.6)
    grass = asphalt * rng.uniform(1.0, 2.0)
    tones = np.array([asphalt, paving, grass, asphalt * rng.uniform(0.8, 1.4), paving])
    camber = rng.uniform(0, 0.03) * (half_width - abs(OFFSETS_M.clip(-half_width, 0) + half_width))
    heights = []
    surfaces = []
    frontages = []
    for _ in range(2):
        strips = _strips(rng, is_rural)
        frontages.append(sum(width for _, width in strips))
        kerb = rng.choice([rng.uniform(0.01, 0.06), rng.uniform(0.06, 0.18)], p=[0.25, 0.75])
        bank = rng.normal(0, 0.22 if is_rural else 0.06)
        for _ in range(PLOTS):
            plot_heights, plot_surfaces = _profile(strips, kerb, bank, is_rural, rng)
            heights.append(plot_heights + camber)
            surfaces.append(plot_surfaces)
    reflectivity = tones[np.array(surfaces)]
    reflectivity[:, ROAD_STEPS:] *= rng.lognormal(0, 0.08, (2 * PLOTS, 1))
    for line in (-0.3, 0.06 - half_width):
        if rng.random() < 0.5:
            reflectivity[:, abs(OFFSETS_M - line) < 0.07] = rng.uniform(0.35, 0.8)
    return Ground(
        half_width,
        rng.uniform(-35, 35) if rng.random() < 0.45 else 1e3,
        rng.uniform(6, 22),
        np.array(heights, np.float32),
        np.array(surfaces),
        reflectivity,
        (frontages[0], frontages[1]),
    )


def _strips(rng: Generator, is_rural: bool) -> list[tuple[int, float]]:
    """The surfaces along one side, from the road outwards, and their widths."""
    strips = []
    if not is_rural and rng.random() < 0.3:
        strips.append((PARKING, rng.choice([2.2, 2.2, 5.0])))
    if rng.random() < (0.7 if is_rural else 0.25):
        strips.append((TERRAIN, rng.uniform(0.8, 4.0)))
    if rng.random() < (0.5 if is_rural else 0.92):
        strips.append((SIDEWALK, rng.uniform(1.1, 3.6)))
    return strips or [(TERRAIN, rng.uniform(1, 3))]


def _profile(
    strips: list[tuple[int, float]], kerb: float, bank: float, is_rural: bool, rng: Generator
) -> tuple[Floats, Ints]:
    heights = np.zeros(STEPS)
    surfaces = np.full(STEPS, ROAD)
    edge = 0.0
    for surface, width in strips:
        if surface == PARKING and rng.random() < 0.3:
            surface = rng.choice([TERRAIN, SIDEWALK])
        beyond = edge <= OFFSETS_M
        surfaces[beyond] = surface
        heights[beyond] = 0.02 if surface == PARKING else kerb
        if surface == TERRAIN:
            across = ((OFFSETS_M - edge) / width).clip(0, 1)
            heights += rng.normal(0.04, 0.03) * np.sqrt(np.sin(np.pi * across).clip(0))
        edge += width
    behind = (OFFSETS_M - edge).clip(0)
    garden = rng.choice([TERRAIN, SIDEWALK, PARKING], p=[0.65, 0.15, 0.2])
    surfaces[behind > 0] = TERRAIN if is_rural else garden
    heights += (bank + rng.normal(0, 0.01)) * behind.clip(0, 7) + 0.015 * OFFSETS_M.clip(0, edge)
    if is_rural:
        heights -= abs(bank) * np.exp(-((behind - 2) ** 2))  # a ditch
    is_lawn = (behind > 0) & (surfaces == TERRAIN)
    return heights + is_lawn * rng.uniform(0, 0.1), surfaces
