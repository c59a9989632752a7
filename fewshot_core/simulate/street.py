"""A street with parked cars, as a spinning LiDAR sees it."""

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.simulate.solids import meet_box

RINGS = 32
COLUMNS = 1024
HALF_FIELD_OF_VIEW_RAD = np.radians(20)
SENSOR_POSITION_M = np.array([0.0, 0.0, 1.7])
MAX_RANGE_M = 40.0
RANGE_NOISE_M = 0.01
BUILDING_SETBACK_M = (8.0, 10.0)  # the least and the most
CAR_SIZE_M = (4.2, 1.8, 1.5)


def street_scan(seed: int) -> tuple[Floats, Array]:
    """A level [N, 3] cloud, and the name of what each point lies on."""
    rng = np.random.default_rng(seed)
    boxes = [("road", (0.0, 0.0, -0.5), (100.0, 100.0, 1.0))]  # name, centre and size
    for side in (-1, 1):
        setback = rng.uniform(*BUILDING_SETBACK_M)
        boxes.append(("building", (0.0, side * setback, 5.0), (100.0, 0.3, 10.0)))
        for along in np.arange(-21, 22, 7) + rng.uniform(-1, 1, 7):
            boxes.append(("car", (along, side * 4.0, CAR_SIZE_M[2] / 2), CAR_SIZE_M))

    rays = _rays()
    to_each_box = np.stack(
        [meet_box(SENSOR_POSITION_M - centre, rays, np.array(size))[0] for _, centre, size in boxes]
    )
    ranges = to_each_box.min(0) + rng.normal(0, RANGE_NOISE_M, (RINGS, COLUMNS))
    names = np.array([name for name, _, _ in boxes])[to_each_box.argmin(0)]
    returned = ranges < MAX_RANGE_M
    points = SENSOR_POSITION_M + rays[returned] * ranges[returned, None]
    return points.astype(np.float32), names[returned]


def _rays() -> Floats:
    """[RINGS, COLUMNS, 3] unit vectors."""
    azimuth, elevation = np.meshgrid(
        (np.arange(COLUMNS) + 0.5) * 2 * np.pi / COLUMNS,
        np.linspace(HALF_FIELD_OF_VIEW_RAD, -HALF_FIELD_OF_VIEW_RAD, RINGS),
    )
    level = np.cos(elevation)
    return np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
