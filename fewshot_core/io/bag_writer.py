"""Clouds and transforms as a ROS 2 bag that rviz2 and Foxglove play, written without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.io.pointcloud2 import describe_points
from fewshot_core.paths import check_new

UNSET = QosTime(0, 0)
LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    UNSET,
    UNSET,
    QosLiveliness.AUTOMATIC,
    UNSET,
    False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections = dict[str, Any]()
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._kinds: dict[str, Any] = {
            name.split("/")[-1]: kind for name, kind in self._store.types.items()
        }

    def add_cloud(self, topic: str, time: float, frame: str, points: Array) -> None:
        data = np.frombuffer(points.tobytes(), np.uint8)
        layout = describe_points(points, self._kinds["PointField"])
        self._add(
            topic,
            time,
            self._kinds["PointCloud2"](header=self._header(time, frame), data=data, **layout),
        )

    def add_transform(
        self, time: float, parent: str, child: str, place: Floats, static: bool
    ) -> None:
        kinds, turn = self._kinds, Rotation.from_matrix(place[:3, :3]).as_quat()
        moved = kinds["Transform"](kinds["Vector3"](*place[:3, 3]), kinds["Quaternion"](*turn))
        message = kinds["TFMessage"](
            [kinds["TransformStamped"](self._header(time, parent), child, moved)]
        )
        self._add("/tf_static" if static else "/tf", time, message, *[LATCHED] * static)

    def _header(self, time: float, frame: str) -> Any:
        return self._kinds["Header"](self._kinds["Time"](*divmod(round(time * 1e9), 10**9)), frame)

    def _add(self, topic: str, time: float, message: Any, *qos: Qos) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=qos
            )
        self._writer.write(
            self._connections[topic], round(time * 1e9), self._store.serialize_cdr(message, kind)
        )


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """One file if the name ends in .mcap; else a folder with sqlite3, which Humble plays too. Whole, or not at all."""
    check_new(path)
    if path.suffix.lower() in (".bag", ".db3"):
        raise InputError(
            f"A bag is written for ROS 2. Name it {path.stem}.mcap, or {path.stem} for a folder."
        )
    one_file = path.suffix.lower() == ".mcap"
    with TemporaryDirectory(dir=path.parent) as scratch:
        folder = Path(scratch, path.name)
        with Writer(
            folder,
            version=8,
            storage_plugin=StoragePlugin.MCAP if one_file else StoragePlugin.SQLITE3,
        ) as writer:
            yield BagWriter(writer)
        (next(folder.glob("*.mcap")) if one_file else folder).rename(path)
