"""The parts of what rviz2 draws beside the clouds."""

from anyascii import anyascii
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from fewshot_core.arrays import Floats
from fewshot_ros.common.messages import point_message

WHITE = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)


def new_marker(header: Header, group: str, kind: int, size: float, colour: ColorRGBA) -> Marker:
    marker = Marker(header=header, ns=group, type=kind, color=colour)
    marker.scale.x = marker.scale.y = marker.scale.z = float(size)
    return marker


def text_marker(
    header: Header,
    group: str,
    text: str,
    position: Floats,
    height: float,
    colour: ColorRGBA = WHITE,
) -> Marker:
    marker = new_marker(header, group, Marker.TEXT_VIEW_FACING, height, colour)
    marker.text = anyascii(text)  # rviz2 has no glyphs for other letters, and would leave gaps
    marker.pose.position = point_message(position)
    return marker


def replacing_all(header: Header, markers: list[Marker]) -> MarkerArray:
    """These markers, in place of all earlier ones on the topic."""
    for number, marker in enumerate(markers, 1):
        marker.id = number
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *markers])
