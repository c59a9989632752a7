"""The patterns in which LiDARs send their rays."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fewshot_core.arrays import Floats, Ints

# Rings, and the lowest and the highest one's elevation in degrees, of common spinning sensors.
SPINNING = {
    "16 rings": (16, -15.0, 15.0),
    "32 rings": (32, -30.7, 10.7),
    "32 wide rings": (32, -22.5, 22.5),
    "40 rings": (40, -25.0, 15.0),
    "64 rings": (64, -24.8, 2.5),
    "64 wide rings": (64, -22.5, 22.5),
    "128 rings": (128, -22.5, 22.5),
    "128 wide rings": (128, -45.0, 45.0),
}
PATTERNS = (*SPINNING, "rosette", "dome", "raster")
COLUMNS = (1024, 1400, 1800, 2048)
UNEVEN_RINGS_POWER = (1.0, 1.35)  # many sensors crowd their rings towards the horizon
UNREPEATED_RAYS = (20_000, 70_000)  # of one to three frames of a Livox-like sensor
ROSETTE_RADIUS_DEG = (19.0, 38.0)
DOME_ELEVATIONS_DEG = (-7.0, 52.0)
RASTER_HALF_FIELD_DEG = (60.0, 12.5)
LASERS = 6  # of a sensor without rings


@dataclass(frozen=True)
class Rays:
    directions: Floats  # [N, 3] unit vectors
    laser: Ints  # [N] that sent each; every laser has its own errors


def rays_of(pattern: str, rng: Generator, columns: int | None = None) -> Rays:
    if pattern in SPINNING:
        return _spinning(*SPINNING[pattern], columns or int(rng.choice(COLUMNS)), rng)
    time = np.arange(rng.integers(*UNREPEATED_RAYS))
    slow = time * rng.uniform(0.002, 0.004)
    fast = time * rng.uniform(0.011, 0.017)
    if pattern == "rosette":  # two prisms that turn against each other
        spot = rng.uniform(*ROSETTE_RADIUS_DEG) / 2 * (np.exp(1j * fast) + np.exp(-3j * slow))
        azimuth = spot.real
        elevation = spot.imag
    elif pattern == "dome":
        azimuth = np.degrees(slow)
        elevation = np.interp(np.sin(fast), [-1, 1], DOME_ELEVATIONS_DEG)
    else:
        azimuth = RASTER_HALF_FIELD_DEG[0] * np.sin(fast)
        elevation = RASTER_HALF_FIELD_DEG[1] * (2 * time / len(time) - 1)
    laser = time % LASERS
    return Rays(_directions(azimuth, elevation + 0.25 * laser), laser)


def _spinning(rings: int, lowest: float, highest: float, columns: int, rng: Generator) -> Rays:
    even = np.linspace(lowest, highest, rings)
    widest = abs(even).max()
    elevations = widest * np.sign(even) * abs(even / widest) ** rng.uniform(*UNEVEN_RINGS_POWER)
    laser = np.repeat(np.arange(rings), columns)
    steps = np.tile(np.arange(columns), rings) + rng.random(rings)[laser]
    return Rays(_directions(360 * steps / columns, elevations[laser]), laser)


def _directions(azimuth_deg: Floats, elevation_deg: Floats) -> Floats:
    azimuth = np.radians(azimuth_deg)
    elevation = np.radians(elevation_deg)
    level = np.cos(elevation)
    return np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
