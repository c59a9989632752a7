"""Lens distortion, in the two models that ROS and OpenCV calibrate.

Image points here are normalised: x / z and y / z in the optical frame.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyval

from fewshot_core.arrays import Floats

MAX_RAY_ANGLE = np.radians(85)  # from the optical axis; beyond it, depth along z says little
TABLE_LENGTH = 20_000  # samples of the radial curve, which has no inverse in closed form
TANGENTIAL_ITERATIONS = 5


@dataclass(frozen=True)
class Lens:
    """Brown-Conrady with a rational radial term, or the equidistant model of a fisheye."""

    numerator: tuple[float, ...] = ()  # k1, k2, k3, and for a fisheye k4
    denominator: tuple[float, ...] = ()  # k4, k5, k6
    p1: float = 0.0
    p2: float = 0.0
    is_fisheye: bool = False

    def distort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Where the lens puts what a pinhole would show at (x, y). NaN outside its field."""
        radius = np.sqrt(x * x + y * y)
        ideal_radii, _ = self._radial_curve
        gain = _ratio(self._distorted_radius(radius), radius)
        gain[radius > ideal_radii[-1]] = np.nan
        shift_x, shift_y = self._tangential_shift(x, y)
        return x * gain + shift_x, y * gain + shift_y

    def undistort(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The inverse of `distort`."""
        ideal_radii, distorted_radii = self._radial_curve
        radial_x = x
        radial_y = y
        for _ in range(TANGENTIAL_ITERATIONS):
            radius = np.hypot(radial_x, radial_y)
            gain = _ratio(np.interp(radius, distorted_radii, ideal_radii, right=np.nan), radius)
            ideal_x = radial_x * gain
            ideal_y = radial_y * gain
            shift_x, shift_y = self._tangential_shift(ideal_x, ideal_y)
            radial_x = x - shift_x
            radial_y = y - shift_y
        return ideal_x, ideal_y

    @cached_property
    def _radial_curve(self) -> tuple[Floats, Floats]:
        """Ideal radii with their distorted ones, up to where the fitted polynomial folds back."""
        ideal = np.tan(np.linspace(0, MAX_RAY_ANGLE, TABLE_LENGTH))
        with np.errstate(all="ignore"):
            distorted = self._distorted_radius(ideal)
            is_rising = np.diff(distorted, prepend=-1) > 0
        is_valid = np.logical_and.accumulate(is_rising)
        return ideal[is_valid], distorted[is_valid]

    def _distorted_radius(self, radius: Floats) -> Floats:
        base = np.arctan(radius) if self.is_fisheye else radius
        squared = base * base
        numerator = np.array([1, *self.numerator], radius.dtype)
        denominator = np.array([1, *self.denominator], radius.dtype)
        return base * polyval(squared, numerator) / polyval(squared, denominator)

    def _tangential_shift(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        radius_squared = x * x + y * y
        shift_x = 2 * self.p1 * x * y + self.p2 * (radius_squared + 2 * x * x)
        shift_y = 2 * self.p2 * x * y + self.p1 * (radius_squared + 2 * y * y)
        return shift_x, shift_y


def _ratio(new_radius: Floats, radius: Floats) -> Floats:
    return np.divide(new_radius, radius, out=np.ones_like(new_radius), where=radius != 0)
