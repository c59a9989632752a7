"""Draws what the segmentation node has published."""

import math
from itertools import count
from pathlib import Path

import numpy as np
from fewshot_msgs.msg import Object as ObjectMessage
from fewshot_msgs.msg import Objects
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Array, Floats
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.io.fields import cloud_of
from fewshot_core.scenes.objects import Object
from fewshot_core.viz.scenes import draw_view
from fewshot_ros.common.messages import xyz_of


def draw_result(
    points: Array, objects: Objects, names: dict[int, str], title: str, aligner: GravityAligner
) -> Figure:
    """`points` are those of /segmentation, and `names` the classes by label."""
    cloud = cloud_of(points)
    to_level = aligner.to_level(cloud)
    boxes = [_level_object(one, points, to_level) for one in objects.objects]
    return draw_view(points, transform(to_level, cloud), names, boxes, title)


def unused_picture_path(folder: Path) -> Path:
    """segmentation.png, or segmentation-2.png and so on, so that no picture is overwritten."""
    path = folder / "segmentation.png"
    numbers = count(2)
    while path.exists():
        path = folder / f"segmentation-{next(numbers)}.png"
    return path


def _level_object(message: ObjectMessage, points: Array, to_level: Floats) -> Object:
    turn = message.center.orientation
    x_axis = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()[:, 0]
    heading = to_level[:3, :3] @ x_axis
    return Object(
        name=message.name,
        label=message.id,
        confidence=message.confidence,
        position=transform(to_level, xyz_of(message.center.position)),
        size=xyz_of(message.size),
        yaw=math.atan2(heading[1], heading[0]),
        members=np.flatnonzero(points["instance"] == message.instance),
    )
