"""Turns the bytes of a bag's messages into objects.

Only the types that are read get parsed, so an odd type elsewhere in the bag does no harm.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype
from rosbags.typesys.store import Typestore

from fewshot_core.errors import InputError

Deserializer = Callable[[bytes], Any]

LIVOX_MESSAGE = """
std_msgs/Header header
uint64 timebase
uint32 point_num
uint8 lidar_id
uint8[3] rsvd
CustomPoint[] points
"""
LIVOX_POINT = """
uint32 offset_time
float32 x
float32 y
float32 z
uint8 reflectivity
uint8 tag
uint8 line
"""
RADAR_SCAN = """
std_msgs/Header header
RadarReturn[] returns
"""
RADAR_RETURN = """
float32 range
float32 azimuth
float32 elevation
float32 doppler_velocity
float32 amplitude
"""
TI_RADAR_POINT = """
uint16 point_id
float32 x
float32 y
float32 z
float32 range
float32 velocity
uint16 doppler_bin
float32 bearing
float32 intensity
"""
TI_FLAT_HEADER = """
uint32 seq
uint32 stamp
string frame_id
"""
# Drivers' own types, for the bags that hold no definitions: Humble's sqlite3 bags and older ones.
DEFINITIONS = {
    "livox_ros_driver2/msg/CustomMsg": LIVOX_MESSAGE,
    "livox_ros_driver2/msg/CustomPoint": LIVOX_POINT,
    "livox_interfaces/msg/CustomMsg": LIVOX_MESSAGE,
    "livox_interfaces/msg/CustomPoint": LIVOX_POINT,
    "radar_msgs/msg/RadarScan": RADAR_SCAN,
    "radar_msgs/msg/RadarReturn": RADAR_RETURN,
    "ti_mmwave_rospkg/msg/RadarScan": "std_msgs/Header header" + TI_RADAR_POINT,
    "ti_mmwave_rospkg_msgs/msg/RadarScan": TI_FLAT_HEADER + TI_RADAR_POINT,
}


@cache
def deserializer(message_type: str, definition: str, encoding: str) -> Deserializer:
    message_type = normalize_msgtype(message_type)  # some writers leave out the "/msg/"
    if encoding == "ros1":
        return partial(_deserialize_ros1, _parse(message_type, definition), message_type)
    if encoding != "cdr":
        raise InputError(f"Its {message_type} messages are {encoding[:20]!r}, not ROS's own.")
    if definition:
        types = _parse(message_type, definition)
    elif message_type in _known_types().types:
        types = _known_types()
    else:
        raise InputError(f"It does not define {message_type}. Record it again with '-s mcap'.")
    return partial(types.deserialize_cdr, typename=message_type)


def _parse(message_type: str, definition: str) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, message_type))
    return types


@cache
def _known_types() -> Typestore:
    types = get_typestore(Stores.ROS2_HUMBLE)
    for message_type, definition in DEFINITIONS.items():
        types.register(get_types_from_msg(definition, message_type))
    return types


def _deserialize_ros1(types: Typestore, message_type: str, data: bytes) -> Any:
    """Bytes after the last field are ignored, as ROS 1 itself ignores them."""
    definition = types.get_msgdef(message_type)
    message, _ = definition.deserialize_ros1(data, 0, definition.cls, types)
    return message
