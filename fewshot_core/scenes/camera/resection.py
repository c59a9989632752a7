"""Camera resection: the camera that took an organised cloud, recovered from the cloud itself."""

from dataclasses import dataclass

import numpy as np

from fewshot_core.arrays import Bools, Floats

FIT_PIXELS = 400
FEWEST_FIT_PIXELS = 12
CLEAR_FIT = 5.0  # the second best solution's error, over the best one's


@dataclass(frozen=True)
class FittedCamera:
    """A pinhole camera. Positions are measured from `middle`, in units of `scale`."""

    middle: Floats  # [3]
    scale: float  # metres
    matrix: Floats  # [3, 4] to the picture's width and height, from its middle
    is_clear: bool  # not so if the points all lie in one plane, or come from no camera

    @classmethod
    def fit(cls, cloud: Floats, valid: Bools) -> "FittedCamera | None":
        """By the direct linear transform, for an [H, W, 3 or more] cloud."""
        pixels = np.flatnonzero(valid)
        if len(pixels) < FEWEST_FIT_PIXELS:
            return None
        pixels = pixels[np.random.default_rng(0).integers(len(pixels), size=FIT_PIXELS)]
        row, column = np.divmod(pixels, valid.shape[1])
        xyz = cloud[row, column, :3].astype(np.float64)
        middle = xyz.mean(0)
        scale = float(np.linalg.norm(xyz.std(0))) + 1e-9
        points = np.column_stack([(xyz - middle) / scale, np.ones(len(xyz))])
        across = (column / valid.shape[1] - 0.5)[:, None]
        down = (row / valid.shape[0] - 0.5)[:, None]
        zeros = np.zeros_like(points)
        equations = np.block([[points, zeros, -across * points], [zeros, points, -down * points]])
        _, errors, solutions = np.linalg.svd(equations, full_matrices=False)
        is_clear = bool(errors[-2] > CLEAR_FIT * errors[-1] + 1e-4)
        return cls(middle, scale, solutions[-1].reshape(3, 4), is_clear)

    def centre(self, default: Floats) -> Floats:
        """Where the rays meet, or `default` if they do not say."""
        centre = np.linalg.svd(self.matrix)[2][-1]
        if not self.is_clear or abs(centre[3]) < 1e-3:
            return default
        return self.middle + self.scale * centre[:3] / centre[3]

    def pixels(self, xyz: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """The rows and columns at which it sees [3, N] positions. They may lie outside."""
        matrix = self.matrix.astype(xyz.dtype)
        offsets = xyz - self.middle.astype(xyz.dtype)[:, None]
        across, down, depth = matrix[:, :3] / self.scale @ offsets + matrix[:, 3:]
        with np.errstate(divide="ignore", invalid="ignore"):
            return (down / depth + 0.5) * shape[0], (across / depth + 0.5) * shape[1]


def camera_centre(cloud: Floats, valid: Bools, default: Floats) -> Floats:
    camera = FittedCamera.fit(cloud, valid)
    return camera.centre(default) if camera else default
