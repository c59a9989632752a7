"""What rviz2 draws of a labelled view: a named box for each object, and a legend."""

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from fewshot_core import Segmentation
from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import transform
from fewshot_core.scenes.objects import EDGES, Object
from fewshot_ros.common.markers import new_marker, replacing_all, text_marker
from fewshot_ros.common.messages import colour_message, point_message

LETTER_HEIGHT_IN_VOXELS = 2  # so that text grows with the scene
MIN_LETTER_HEIGHT = 0.04  # metres
LINE_WIDTH_IN_LETTERS = 0.125
LEGEND_ROW_IN_LETTERS = 1.3
FIRST_LEGEND_ROW = 2  # above the sensor
UP = np.array([0.0, 0.0, 1.0])


def scene_markers(header: Header, to_level: Floats, found: Segmentation) -> MarkerArray:
    to_sensor = np.linalg.inv(to_level)
    letter_height = max(LETTER_HEIGHT_IN_VOXELS * found.voxel_size, MIN_LETTER_HEIGHT)
    markers = []
    for one in found.objects:
        markers += _named_box(header, to_sensor, one, letter_height)

    sensor = to_level[:3, 3]
    for row, taught in enumerate(reversed(found.classes), FIRST_LEGEND_ROW):
        position = transform(to_sensor, sensor + UP * row * LEGEND_ROW_IN_LETTERS * letter_height)
        colour = colour_message(taught.label)
        markers.append(text_marker(header, "legend", taught.name, position, letter_height, colour))
    return replacing_all(header, markers)


def _named_box(
    header: Header, to_sensor: Floats, found: Object, letter_height: float
) -> list[Marker]:
    colour = colour_message(found.label)
    line_width = LINE_WIDTH_IN_LETTERS * letter_height
    box = new_marker(header, "boxes", Marker.LINE_LIST, line_width, colour)
    line_ends = transform(to_sensor, found.corners()[EDGES.ravel()])
    box.points = [point_message(end) for end in line_ends]

    above = transform(to_sensor, found.position + UP * (found.size[2] / 2 + letter_height))
    caption = f"{found.name} {found.confidence:.0%}"
    return [box, text_marker(header, "names", caption, above, letter_height, colour)]
