"""A radar's pose beside a camera or LiDAR, from one person who walks about in view of both."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.gestures.clips import moving_points

Timed = tuple[float, Floats]

MAX_VIEWS = 1500
MAX_POINTS_PER_VIEW = 30_000
MAX_RANGE_METRES = 8.0
CELL_METRES = 0.15
MIN_ROOM_SHARE = 0.3  # of the views, that fill a cell of the room
MIN_CLEARANCE_METRES = 1.8 * CELL_METRES  # from the room: no neighbouring cell

BODY_BOTTOM_METRES = 0.4
BODY_TOP_METRES = 1.9
BODY_RADIUS_METRES = 0.5
CHEST_HEIGHT_METRES = 1.0  # at which a radar is taken to see a walking person
MIN_BODY_CELLS = 8
MIN_RADAR_POINTS = 5
SAME_MOMENT_SECONDS = 0.15

MIN_SIGHTINGS = 20
MIN_WALK_WIDTH_METRES = 0.2  # the standard deviation across the walk
MAX_RESIDUAL_METRES = 0.3
OUTLIER_SCALE_METRES = 0.15
FIT_ROUNDS = 10

ADVICE = (
    "Let one person walk a wide loop, 1 to 4 m before both sensors, for 20 s."
    " All else must keep still."
)


def calibrate_on_walk(
    level_clouds: Iterable[Timed], radar_frames: Iterable[Timed]
) -> tuple[Mount, str]:
    """The radar's mount in the clouds' level frame, and a sentence on how well it fits."""
    track = _track_walker(level_clouds)
    by_radar, by_cloud = _pair_sightings(track, radar_frames)
    _check_walk(by_cloud)
    radar_pose = _fit_pose(by_radar, by_cloud)
    residual = np.median(np.linalg.norm(transform(radar_pose, by_radar) - by_cloud, axis=1))
    if residual > MAX_RESIDUAL_METRES:
        raise InputError(
            f"The two sensors' tracks differ by {residual:.2f} m. {ADVICE} Give both one clock."
        )
    fit = f"Residual {100 * residual:.1f} cm, the median over {len(by_cloud)} moments."
    return Mount.at(radar_pose), fit


def _track_walker(level_clouds: Iterable[Timed]) -> list[Timed]:
    """In each view, the middle of the densest clump of cells that are usually empty."""
    views = [(time, _filled_cells(cloud)) for time, cloud in islice(level_clouds, MAX_VIEWS)]
    every_cell = np.concatenate([np.empty((0, 3)), *(cells for _, cells in views)])
    distinct, counts = np.unique(every_cell, axis=0, return_counts=True)
    room = KDTree(distinct[counts > MIN_ROOM_SHARE * len(views)])
    track = []
    for time, cells in views:
        distances, _ = room.query(cells, distance_upper_bound=MIN_CLEARANCE_METRES)
        new_cells = cells[np.isinf(distances)]
        if len(new_cells) >= MIN_BODY_CELLS:
            track.append((time, _chest(new_cells[:, :2])))
    return track


def _chest(xy: Floats) -> Floats:
    neighbour_counts = KDTree(xy).query_ball_point(xy, BODY_RADIUS_METRES, return_length=True)
    densest = xy[neighbour_counts.argmax()]
    body = xy[np.linalg.norm(xy - densest, axis=1) < BODY_RADIUS_METRES]
    return np.append(body.mean(0), CHEST_HEIGHT_METRES)


def _filled_cells(cloud: Floats) -> Floats:
    xyz = cloud[..., :3].reshape(-1, 3)
    xyz = xyz[:: len(xyz) // MAX_POINTS_PER_VIEW + 1]
    at_body_height = (xyz[:, 2] > BODY_BOTTOM_METRES) & (xyz[:, 2] < BODY_TOP_METRES)
    in_range = (abs(xyz[:, :2]) < MAX_RANGE_METRES).all(1)
    cells = np.round(xyz[at_body_height & in_range] / CELL_METRES)
    return np.unique(cells, axis=0) * CELL_METRES


def _pair_sightings(track: list[Timed], radar_frames: Iterable[Timed]) -> tuple[Floats, Floats]:
    """[N, 3] positions of the person at the same moments, by the radar and by the cloud."""
    frames = [(time, moving_points(points)[:, :3]) for time, points in radar_frames]
    radar_points = np.concatenate([np.empty((0, 3)), *(xyz for _, xyz in frames)])
    radar_times = np.array([time for time, xyz in frames for _ in xyz])
    by_radar = []
    by_cloud = []
    for time, chest in track:
        seen = radar_points[abs(radar_times - time) < SAME_MOMENT_SECONDS]
        if len(seen) >= MIN_RADAR_POINTS:
            by_radar.append(np.median(seen, axis=0))
            by_cloud.append(chest)
    return np.array(by_radar), np.array(by_cloud)


def _check_walk(positions: Floats) -> None:
    if len(positions) < MIN_SIGHTINGS:
        raise InputError(
            f"Both sensors saw a person at only {len(positions)} moments."
            f" {ADVICE} Give both one clock."
        )
    singular_values = np.linalg.svd(positions - positions.mean(0), compute_uv=False)
    width = singular_values[1] / np.sqrt(len(positions))
    if width < MIN_WALK_WIDTH_METRES:
        raise InputError(
            f"The walk is too close to a straight line to show the radar's roll. {ADVICE}"
        )


def _fit_pose(source: Floats, target: Floats) -> Floats:
    """Reweighted least squares: ghosts, and a person half out of view, count for little."""
    weights = np.ones(len(source))
    for _ in range(FIT_ROUNDS):
        source_middle = np.average(source, axis=0, weights=weights)
        target_middle = np.average(target, axis=0, weights=weights)
        rotation, _ = Rotation.align_vectors(
            target - target_middle, source - source_middle, weights
        )
        fitted = pose(target_middle - rotation.apply(source_middle), rotation)
        misses = (transform(fitted, source) - target) / OUTLIER_SCALE_METRES
        weights = 1 / (1 + np.square(misses).sum(1))
    return fitted
