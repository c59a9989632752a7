"""Which clouds are scans. The others are views of a room, for the point network and DINOv2."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.scenes.colour_check import colour_fault, has_colours
from fewshot_core.scenes.inputs import has_return, is_picture
from fewshot_core.scenes.intensity import relative_intensity

SAMPLED_POINTS = 2000
ROOM_RADIUS_M = 6.0
ROOM_PERCENTILE = 95  # of the points, that lie within that radius of their middle


def is_scan(cloud: Floats) -> bool:
    """It has a LiDAR's intensity; or it is wider than a room, and has no colours of use."""
    points = cloud.reshape(-1, cloud.shape[-1])
    sample = points[:: (len(points) // SAMPLED_POINTS) | 1]
    sample = sample[has_return(sample)]
    if not len(sample):
        return False
    if not is_picture(cloud) and relative_intensity(sample) is not None:
        return True
    radii = np.linalg.norm(sample[:, :2] - np.median(sample[:, :2], axis=0), axis=1)
    if np.percentile(radii, ROOM_PERCENTILE) <= ROOM_RADIUS_M:
        return False
    return not has_colours(sample) or bool(colour_fault(sample))
