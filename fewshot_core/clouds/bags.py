"""Point clouds in ROS 1 and ROS 2 bags, read and written without ROS."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import Writer, WriterError
from rosbags.typesys import Stores, get_typestore

from fewshot_core.arrays import Array
from fewshot_core.clouds.pointcloud2 import decode_points, describe_points
from fewshot_core.errors import InputError

CLOUD = "sensor_msgs/msg/PointCloud2"


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".bag", ".mcap", ".db3")


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def read_clouds(path: Path, topic: str | None = None) -> Iterator[tuple[float, Array]]:
    """Each cloud with its stamp, or with the time of recording where the stamp is zero."""
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            for connection, recorded, raw in reader.messages(_connections(reader, path, topic)):
                message: Any = reader.deserialize(raw, connection.msgtype)
                yield seconds(message.header.stamp) or recorded / 1e9, decode_points(message)
    except (AnyReaderError, OSError) as error:
        raise InputError(f"Cannot read the bag {path}: {error}") from error


def write_clouds(path: Path, topic: str, frame: str, clouds: Iterable[tuple[float, Array]]) -> None:
    store = get_typestore(Stores.ROS2_HUMBLE)
    kinds: dict[str, Any] = {name.split("/")[-1]: kind for name, kind in store.types.items()}
    try:
        with Writer(path, version=8) as writer:
            connection = writer.add_connection(topic, CLOUD, typestore=store)
            for time, points in clouds:
                nanoseconds = round(time * 1e9)
                header = kinds["Header"](kinds["Time"](*divmod(nanoseconds, 10**9)), frame)
                data = np.frombuffer(points.tobytes(), np.uint8)
                message = kinds["PointCloud2"](header=header, data=data, **describe_points(points, kinds["PointField"]))
                writer.write(connection, nanoseconds, store.serialize_cdr(message, CLOUD))
    except WriterError as error:
        raise InputError(f"Cannot write the bag {path}: {error} Give a new name.") from error


def _connections(reader: AnyReader, path: Path, topic: str | None) -> list[Any]:
    clouds = [one for one in reader.connections if one.msgtype == CLOUD]
    chosen = [one for one in clouds if topic is None or one.topic.strip("/") == topic.strip("/")]
    if len({one.topic for one in chosen}) == 1:
        return chosen
    if clouds:
        raise InputError(f"Choose a topic of {path} with --topic: {', '.join(sorted({one.topic for one in clouds}))}.")
    held = ", ".join(sorted({f"{one.topic} ({one.msgtype})" for one in reader.connections})) or "nothing"
    raise InputError(f"{path} holds no PointCloud2. Record the driver's cloud topic. It holds {held}.")
