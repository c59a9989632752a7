"""A level cloud as a small image, in which a pixel looks the same way from frame to frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats, Ints, as_floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.poses import transform
from fewshot_core.geometry.projection import SphericalProjection, z_buffer

MAX_POINTS = 4_000_000  # in a frame
MIN_GRID_SIDE = 8  # pixels; a narrower array is a list of points
MIN_POINTS = 200  # that show how a sensor's rays are laid out
MIN_RANGE = 0.25  # metres
MAX_RANGE = 100.0  # metres
PITCH = 0.0075  # radians between the pixels that are kept: 3 cm at 4 m
MIN_PITCH = 5e-4  # radians
PITCH_BASELINE = 3  # pixels over which the pitch is measured, so that noise counts less
MAX_PITCH_ROWS = 40  # between which it is measured
PITCH_PERCENTILE = 15  # surfaces that face the sensor have the closest points

MAX_BINNED_POINTS = 160_000
MAX_ELEVATION = np.radians(60)
MAX_FORWARD_AZIMUTH = np.radians(60)  # a cloud within it is taken for a camera's
MIN_BIN_CONTINUITY = 0.9  # share of the filled bins whose neighbour is filled too
BIN_GROWTH = 1.2
MAX_BIN = 0.06  # radians
SENSOR_HEIGHTS = np.arange(0.1, 2.6, 0.05)  # metres
MIN_SENSOR_HEIGHT = 0.05  # metres; a frame that is lower is the robot's base, not its sensor
USUAL_SENSOR_HEIGHT = 1.0  # metres
MAX_HEIGHT_POINTS = 20_000
MIN_OCCLUSION_GAP = 0.4  # metres between two surfaces in one bin


@dataclass(frozen=True)
class RangeImage:
    xyz: Floats  # [H, W, 3]
    ranges: Floats  # [H, W] metres along the ground; inf without a return
    pitch: tuple[float, float]  # radians from row to row, and from column to column


def checked_cloud(cloud: ArrayLike) -> Floats:
    """[H, W, 3] or [N, 3]. Further columns, such as colour, are dropped."""
    points = as_floats(cloud, "A frame")
    if not points.size:
        return np.empty((0, 3), np.float32)
    if points.ndim not in (2, 3) or points.shape[-1] < 3 or points[..., 0].size > MAX_POINTS:
        raise InputError(
            f"A depth frame must be [H, W, 3] or [N, 3]: x, y, z of up to {MAX_POINTS} points."
            f" This one is {list(points.shape)}."
        )
    if points.ndim == 3 and min(points.shape[:2]) < MIN_GRID_SIDE:
        points = points.reshape(-1, points.shape[-1])
    return points[..., :3]


class RangeImager:
    """Learns from the first frame how the sensor's rays are laid out."""

    def __init__(self) -> None:
        self._layout: _PixelGrid | _AngleBins | None = None
        self._shape: tuple[int, ...] = ()

    def image(self, cloud: Floats, pose: Floats | None = None) -> RangeImage | None:
        """`pose` levels a checked cloud, and holds the sensor's height. None: too few points."""
        shape = cloud.shape if cloud.ndim == 3 else ()
        if self._layout is None or shape != self._shape:
            self._shape = shape
            self._layout = _layout_of(cloud, pose)
        if self._layout is None:
            return None
        xyz = self._layout.arrange(cloud, pose)
        return RangeImage(xyz, _ground_ranges(xyz), self._layout.pitch)


def nearest_around(ranges: Floats, axes: tuple[int, ...] = (0, 1)) -> Floats:
    """The minimum over each pixel and its neighbours; ten times as fast as SciPy's filter."""
    for axis in axes:
        source = ranges.swapaxes(0, axis)
        ranges = ranges.copy()
        target = ranges.swapaxes(0, axis)
        np.minimum(target[1:], source[:-1], out=target[1:])
        np.minimum(target[:-1], source[1:], out=target[:-1])
    return ranges


class _PixelGrid:
    """An organised cloud keeps its own pixels, thinned out to about PITCH."""

    def __init__(self, level: Floats) -> None:
        pitches = [_pitch_between_rows(level), _pitch_between_rows(level.swapaxes(0, 1))]
        rows, columns = (max(round(PITCH / pitch), 1) for pitch in pitches)
        self._kept = np.s_[::rows, ::columns]
        self.pitch = (rows * pitches[0], columns * pitches[1])

    def arrange(self, cloud: Floats, pose: Floats | None) -> Floats:
        return _levelled(cloud[self._kept], pose)


class _AngleBins:
    """A list of points is binned by elevation and azimuth, and each bin keeps its nearest."""

    def __init__(self, level: Floats, height: float | None) -> None:
        points = _returns(level, MAX_BINNED_POINTS)
        azimuths = np.arctan2(points[:, 1], points[:, 0])
        self._max_azimuth = np.pi
        if abs(azimuths).max() < MAX_FORWARD_AZIMUTH:
            self._max_azimuth = MAX_FORWARD_AZIMUTH
        self.pitch = (2 * PITCH, 2 * PITCH)
        self._height = self._height_without_overlaps(points) if height is None else height
        self.pitch = (PITCH, PITCH)
        self._close_gaps(points)
        self.pitch = (self.pitch[0] * BIN_GROWTH, self.pitch[1] * BIN_GROWTH)  # for the last few

    def arrange(self, cloud: Floats, pose: Floats | None) -> Floats:
        points = _returns(_levelled(cloud, pose), MAX_BINNED_POINTS)
        rows, columns = self._projection.shape
        nearest = z_buffer(self._bins(points, self._height), _ground_ranges(points), rows * columns)
        or_none = np.vstack([points, np.full(3, np.nan, np.float32)])
        return or_none.take(nearest.reshape(rows, columns), axis=0)

    @property
    def _projection(self) -> SphericalProjection:
        return SphericalProjection(MAX_ELEVATION, self._max_azimuth, self.pitch)

    def _bins(self, points: Floats, height: float) -> Ints:
        x, y, z = points.T
        return self._projection.pixels(x, y, z - height)

    def _height_without_overlaps(self, points: Floats) -> float:
        """Only from where the sensor is does no point hide another."""
        points = _returns(points, MAX_HEIGHT_POINTS)
        ranges = _ground_ranges(points)
        image = np.empty(self._projection.shape, np.float32).ravel()

        def hidden_points(height: float) -> int:
            bins = self._bins(points, height)
            image[bins] = ranges
            return int(np.count_nonzero(abs(image[bins] - ranges) > MIN_OCCLUSION_GAP))

        usual_first = sorted(SENSOR_HEIGHTS, key=lambda height: abs(height - USUAL_SENSOR_HEIGHT))
        return float(min(usual_first, key=hidden_points))

    def _close_gaps(self, points: Floats) -> None:
        """The bins grow until surfaces have no holes, as between a LiDAR's rings."""
        while max(self.pitch) < MAX_BIN:
            filled = np.zeros(self._projection.shape, bool)
            filled.put(self._bins(points, self._height), True)
            down = (filled[1:] & filled[:-1]).sum() / filled.sum()
            across = (filled[:, 1:] & filled[:, :-1]).sum() / filled.sum()
            if min(down, across) > MIN_BIN_CONTINUITY:
                return
            if down < across:
                self.pitch = (self.pitch[0] * BIN_GROWTH, self.pitch[1])
            else:
                self.pitch = (self.pitch[0], self.pitch[1] * BIN_GROWTH)


def _layout_of(cloud: Floats, pose: Floats | None) -> _PixelGrid | _AngleBins | None:
    level = _levelled(cloud, pose)
    if np.count_nonzero(np.isfinite(_ground_ranges(level))) < MIN_POINTS:
        return None
    if cloud.ndim == 3:
        return _PixelGrid(level)
    if pose is None or pose[2, 3] < MIN_SENSOR_HEIGHT:
        return _AngleBins(level, height=None)
    return _AngleBins(level, float(pose[2, 3]))


def _levelled(cloud: Floats, pose: Floats | None) -> Floats:
    level = cloud if pose is None else transform(pose, cloud)
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(level, np.float32)


def _ground_ranges(xyz: Floats) -> Floats:
    """Unlike the distance from the sensor, these do not depend on its height."""
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = np.sqrt(np.square(xyz[..., 0]) + np.square(xyz[..., 1]))
        is_return = (ranges > MIN_RANGE) & (ranges < MAX_RANGE) & (abs(xyz[..., 2]) < MAX_RANGE)
    return np.where(is_return, ranges, np.float32(np.inf))


def _returns(points: Floats, at_most: int) -> Floats:
    points = points[:: len(points) // at_most + 1]
    return points[np.isfinite(_ground_ranges(points))]


def _pitch_between_rows(level: Floats) -> float:
    """The angle that neighbours span on surfaces which face the sensor."""
    baseline = max(PITCH_BASELINE, len(level) // MAX_PITCH_ROWS)
    sparse = level[::baseline, ::PITCH_BASELINE]
    ranges = _ground_ranges(sparse)
    are_returns = np.isfinite(ranges[1:] + ranges[:-1])
    if not are_returns.any():
        return PITCH
    steps = np.linalg.norm(sparse[1:][are_returns] - sparse[:-1][are_returns], axis=1)
    angle = np.percentile(steps / ranges[1:][are_returns], PITCH_PERCENTILE)
    return max(float(angle) / baseline, MIN_PITCH)
