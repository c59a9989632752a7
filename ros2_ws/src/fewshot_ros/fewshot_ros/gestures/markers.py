"""What rviz2 draws of a gesture: the moving points, fading, and the last gesture's name."""

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import transform
from fewshot_core.viz.trail import Trail
from fewshot_ros.common.markers import WHITE, new_marker, replacing_all, text_marker
from fewshot_ros.common.messages import point_message

POINT_DIAMETER = 0.05  # metres
LETTER_HEIGHT = 0.25  # metres
NAME_OFFSET = 0.7  # metres above the performer
IDENTITY = np.eye(4)
Z_AXIS = np.array([0.0, 0.0, 1.0])


def trail_markers(
    header: Header, trail: Trail, to_frame: Floats = IDENTITY, up: Floats = Z_AXIS
) -> MarkerArray:
    """`to_frame` takes the sensor's frame to the header's, in which `up` is a unit vector."""
    markers = []
    positions, colours = trail.points()
    if len(positions):
        spheres = new_marker(header, "trail", Marker.SPHERE_LIST, POINT_DIAMETER, WHITE)
        spheres.points = [point_message(position) for position in transform(to_frame, positions)]
        spheres.colors = [ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in colours.tolist()]
        markers.append(spheres)
    if trail.event:
        above = transform(to_frame, np.array(trail.event.position)) + NAME_OFFSET * up
        markers.append(text_marker(header, "gesture", trail.event.name, above, LETTER_HEIGHT))
    return replacing_all(header, markers)
