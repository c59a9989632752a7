"""What rviz2 draws beside the clouds."""

from collections.abc import Sequence

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from fewshot_core import Segmentation
from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import transform
from fewshot_core.scenes.objects import EDGES, Object
from fewshot_core.viz.trail import Trail
from fewshot_ros.common.messages import colour_message, point_message

WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
UP = np.array([0, 0, 1.0])


def scene_markers(
    header: Header, to_level: Floats, found: Segmentation, objects: Sequence[Object]
) -> MarkerArray:
    """A named box for each object, and a legend above the sensor. Their size follows the scene's."""
    to_sensor, letters, markers = np.linalg.inv(to_level), 2 * max(found.voxel_size, 0.02), []
    for one in objects:
        box = _marker(header, "boxes", Marker.LINE_LIST, letters / 8, colour_message(one.label))
        box.points = [
            point_message(corner) for corner in transform(to_sensor, one.corners()[EDGES.ravel()])
        ]
        above = transform(to_sensor, one.place[:3, 3] + UP * (one.size[2] / 2 + letters))
        markers += [
            box,
            text_marker(
                header, "names", f"{one.name} {one.confidence:.0%}", above, letters, box.color
            ),
        ]
    for row, taught in enumerate(reversed(found.classes), 2):
        place = transform(to_sensor, to_level[:3, 3] + UP * 1.3 * letters * row)
        markers.append(
            text_marker(header, "legend", taught.name, place, letters, colour_message(taught.label))
        )
    return _in_place_of_the_last(header, markers)


def radar_markers(header: Header, into_frame: Floats, trail: Trail) -> MarkerArray:
    positions, colours = trail.points()
    points = _marker(header, "trail", Marker.SPHERE_LIST, 0.05, WHITE)
    points.points = [point_message(position) for position in transform(into_frame, positions)]
    points.colors = [ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in colours.tolist()]
    markers = [points] if points.points else []
    if event := trail.event:
        above = transform(into_frame, np.array(event.position) + 0.7 * UP)
        markers.append(text_marker(header, "gesture", event.name, above, 0.25))
    return _in_place_of_the_last(header, markers)


def text_marker(
    header: Header, group: str, text: str, place: Floats, height: float, colour: ColorRGBA = WHITE
) -> Marker:
    marker = _marker(header, group, Marker.TEXT_VIEW_FACING, height, colour)
    marker.text, marker.pose.position = text, point_message(place)
    return marker


def _marker(header: Header, group: str, kind: int, size: float, colour: ColorRGBA) -> Marker:
    marker = Marker(header=header, ns=group, type=kind, color=colour)
    marker.scale.x = marker.scale.y = marker.scale.z = float(size)
    return marker


def _in_place_of_the_last(header: Header, markers: list[Marker]) -> MarkerArray:
    for number, marker in enumerate(markers, 1):
        marker.id = number
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
