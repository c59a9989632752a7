"""Clouds and transforms as a ROS 2 bag that rviz2 and Foxglove play, written without ROS."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.stamps import NANOSECONDS_PER_SECOND
from fewshot_core.io.pointcloud2 import describe_points
from fewshot_core.paths import new_file

BAG_VERSION: Final = 8  # the newest that Humble reads
UNSET = interfaces.QosTime(0, 0)
LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=UNSET,
    lifespan=UNSET,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=UNSET,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, interfaces.Connection] = {}
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._classes: dict[str, Any] = {
            name.split("/")[-1]: message_class for name, message_class in self._store.types.items()
        }

    def add_cloud(self, topic: str, time: float, frame: str, points: Array) -> None:
        message = self._classes["PointCloud2"](
            header=self._header(time, frame),
            data=np.frombuffer(points.tobytes(), np.uint8),
            **describe_points(points, self._classes["PointField"]),
        )
        self._write(topic, time, message)

    def add_transform(
        self, time: float, parent: str, child: str, pose: Floats, static: bool
    ) -> None:
        translation = self._classes["Vector3"](*pose[:3, 3])
        rotation = self._classes["Quaternion"](*Rotation.from_matrix(pose[:3, :3]).as_quat())
        transform = self._classes["Transform"](translation, rotation)
        stamped = self._classes["TransformStamped"](self._header(time, parent), child, transform)
        message = self._classes["TFMessage"]([stamped])
        if static:
            self._write("/tf_static", time, message, qos=[LATCHED])
        else:
            self._write("/tf", time, message)

    def _header(self, time: float, frame: str) -> Any:
        stamp = self._classes["Time"](*divmod(_nanoseconds(time), NANOSECONDS_PER_SECOND))
        return self._classes["Header"](stamp, frame)

    def _write(
        self, topic: str, time: float, message: Any, qos: Sequence[interfaces.Qos] = ()
    ) -> None:
        message_type = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=self._store, offered_qos_profiles=qos
            )
        data = self._store.serialize_cdr(message, message_type)
        self._writer.write(self._connections[topic], _nanoseconds(time), data)


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """One file if the name ends in .mcap, else a folder with sqlite3, which Humble plays too.

    The bag appears whole, or not at all.
    """
    suffix = path.suffix.lower()
    if suffix in (".bag", ".db3"):
        raise InputError(
            f"A bag is written for ROS 2. Name it {path.stem}.mcap, or {path.stem} for a folder."
        )
    is_one_file = suffix == ".mcap"
    storage = StoragePlugin.MCAP if is_one_file else StoragePlugin.SQLITE3
    with new_file(path) as draft:
        folder = draft.with_suffix(".folder") if is_one_file else draft
        with Writer(folder, version=BAG_VERSION, storage_plugin=storage) as writer:
            yield BagWriter(writer)
        if is_one_file:
            next(folder.glob("*.mcap")).rename(draft)


def _nanoseconds(time: float) -> int:
    return round(time * NANOSECONDS_PER_SECOND)
