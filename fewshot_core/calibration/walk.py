"""A radar's pose beside a camera or LiDAR, from one person who walks about in view of both."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.gestures.clips import moving_points

Timed = tuple[float, Floats]
CELL, FARTHEST, BODY_HEIGHTS, BODY_WIDTH = 0.15, 8.0, (0.4, 1.9), 0.5  # metres
CHEST = 1.0  # metres: the height at which a radar is taken to see a walking person
STANDING = 0.3  # the share of views from which a cell belongs to the room
LONGEST_WALK, MOMENT = 1500, 0.15  # views; seconds
FEWEST_SIGHTINGS, NARROWEST_WALK, WORST_FIT = (
    20,
    0.2,
    0.3,
)  # metres of spread across the walk; metres
ADVICE = "Let one person walk a wide loop, 1 to 4 m before both sensors, for 20 s. All else must keep still."


def calibrate_on_walk(
    level_clouds: Iterable[Timed], radar_frames: Iterable[Timed]
) -> tuple[Mount, str]:
    """The radar's mount in the clouds' level frame, and a sentence on how well it fits."""
    by_radar, by_cloud = _sightings(_walker(level_clouds), radar_frames)
    if len(by_cloud) < FEWEST_SIGHTINGS:
        raise InputError(
            f"Both sensors saw a person at only {len(by_cloud)} moments. {ADVICE} Give both one clock."
        )
    if np.linalg.svd(by_cloud - by_cloud.mean(0), compute_uv=False)[1] < NARROWEST_WALK * np.sqrt(
        len(by_cloud)
    ):
        raise InputError(
            f"The walk is too close to a straight line to show the radar's roll. {ADVICE}"
        )
    place = _fit(by_radar, by_cloud)
    if (
        residual := float(np.median(np.linalg.norm(transform(place, by_radar) - by_cloud, axis=1)))
    ) > WORST_FIT:
        raise InputError(
            f"The two sensors' tracks differ by {residual:.2f} m. {ADVICE} Give both one clock."
        )
    return Mount.at(
        place
    ), f"Residual {100 * residual:.1f} cm, the median over {len(by_cloud)} moments."


def _walker(level_clouds: Iterable[Timed]) -> list[Timed]:
    """In each view, the middle of the densest clump of cells that are usually empty."""
    views = [
        (time, _filled_cells(cloud))
        for _, (time, cloud) in zip(range(LONGEST_WALK), level_clouds, strict=False)
    ]
    cells, counts = np.unique(
        np.concatenate([np.empty((0, 3)), *(cells for _, cells in views)]),
        axis=0,
        return_counts=True,
    )
    room, track = KDTree(cells[counts > STANDING * len(views)]), []
    for time, filled in views:
        new = filled[room.query(filled, distance_upper_bound=1.8 * CELL)[0] == np.inf, :2]
        if len(new) >= 8:
            densest = new[
                KDTree(new).query_ball_point(new, BODY_WIDTH, return_length=True).argmax()
            ]
            track.append(
                (
                    time,
                    np.append(
                        new[np.linalg.norm(new - densest, axis=1) < BODY_WIDTH].mean(0), CHEST
                    ),
                )
            )
    return track


def _filled_cells(cloud: Floats) -> Floats:
    xyz = cloud[..., :3].reshape(-1, 3)[:: cloud[..., 0].size // 30_000 + 1]
    xyz = xyz[
        (xyz[:, 2] > BODY_HEIGHTS[0])
        & (xyz[:, 2] < BODY_HEIGHTS[1])
        & (abs(xyz[:, :2]) < FARTHEST).all(1)
    ]
    return np.unique(np.round(xyz / CELL), axis=0) * CELL


def _sightings(track: list[Timed], radar_frames: Iterable[Timed]) -> tuple[Floats, Floats]:
    """[N, 3] places of the person at the same moments, by the radar and by the cloud."""
    rows = [
        np.insert(moving_points(points)[:, :3], 0, time, axis=1) for time, points in radar_frames
    ]
    seen, pairs = np.concatenate([np.empty((0, 4)), *rows]), []
    for time, place in track:
        if len(now := seen[abs(seen[:, 0] - time) < MOMENT, 1:]) >= 5:
            pairs.append([np.median(now, axis=0), place])
    by_radar, by_cloud = np.array(pairs).reshape(-1, 2, 3).transpose(1, 0, 2)
    return by_radar, by_cloud


def _fit(source: Floats, target: Floats) -> Floats:
    """Least squares, again and again with less weight on the misfits: ghosts, and a person half out of view."""
    weights = np.ones(len(source))
    for _ in range(10):
        start, end = (np.average(points, axis=0, weights=weights) for points in (source, target))
        rotation = Rotation.align_vectors(target - end, source - start, weights)[0]
        place = pose(end - rotation.apply(start), rotation)
        weights = 1 / (1 + np.square((transform(place, source) - target) / 0.15).sum(1))
    return place
