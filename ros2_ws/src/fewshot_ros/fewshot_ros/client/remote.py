"""The `fewshot` command's side of a running node."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from fewshot_msgs.action import TeachGesture
from fewshot_msgs.srv import (
    ExportClasses,
    Forget,
    ImportClasses,
    ListClasses,
    Rename,
    Restore,
    TeachObject,
    Undo,
)
from geometry_msgs.msg import Point, Vector3
from rclpy.action import ActionClient
from rclpy.exceptions import InvalidNamespaceException
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rclpy.validate_namespace import validate_namespace
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from fewshot_core.arrays import Array, Bools
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.geometry.stamps import seconds
from fewshot_core.io.pointcloud2 import decode_points
from fewshot_core.paths import check_new
from fewshot_ros.client.client import Client
from fewshot_ros.common.library_services import check_transfer
from fewshot_ros.common.messages import image_message

DISCOVERY, ANSWER = 15.0, 900.0  # seconds
OUTPUTS = {"gestures": "gesture", "scenes": "segmentation"}
KEPT_POINTS = 30_000  # of each cloud that is listened to


class Remote(Client):
    """`node` is a node's full name, or its namespace. It edits as `library.editor.Editor` does."""

    def __init__(self, kind: str, node: str) -> None:
        namespace = (
            f"/{node.strip('/')}".removesuffix("/gestures").removesuffix("/segmentation") or "/"
        )
        try:
            validate_namespace(namespace)
        except InvalidNamespaceException as error:
            raise InputError(
                f"{node!r} is no node's name. Give one as 'ros2 node list' shows it."
            ) from error
        super().__init__(namespace, DISCOVERY)
        self._output = OUTPUTS[kind]

    def classes(self, forgotten: bool = False) -> list[tuple[int, str, int]]:
        answer = self._ask("list", ListClasses.Request(), ListClasses)
        return [
            (one.id, one.name, one.examples)
            for one in (answer.forgotten if forgotten else answer.classes)
        ]

    def rename(self, name: str, new_name: str) -> str:
        return self._ask("rename", Rename.Request(name=name, new_name=new_name), Rename).message

    def forget(self, name: str) -> str:
        return self._ask("forget", Forget.Request(name=name), Forget).message

    def undo(self, name: str) -> str:
        return self._ask("undo", Undo.Request(name=name), Undo).message

    def restore(self, name: str) -> str:
        return self._ask("restore", Restore.Request(name=name), Restore).message

    def export_to(self, path: Path, names: Sequence[str]) -> str:
        check_new(path)
        answer = self._ask("export", ExportClasses.Request(names=names), ExportClasses)
        path.touch(0o600, exist_ok=False)
        path.write_bytes(answer.data)
        return answer.message

    def import_from(self, path: Path, names: Sequence[str]) -> str:
        check_transfer(path.stat().st_size)
        (request := ImportClasses.Request(names=names)).data.frombytes(path.read_bytes())
        return self._ask("import", request, ImportClasses).message

    def teach_object(
        self, name: str, not_this: bool, box: Sequence[float] | None, mask: Bools | None
    ) -> str:
        request = TeachObject.Request(name=name, not_this=not_this)
        if box:
            request.box_center = Point(x=box[0], y=box[1], z=box[2])
            request.box_size = Vector3(x=box[3], y=box[4], z=box[5])
        if mask is not None:
            request.mask = image_message(Header(), mask.astype("u1"), "mono8")
        return self._ask("teach", request, TeachObject).message

    def teach_gesture(self, name: str, repetitions: int, on_seen: Callable[[int], None]) -> str:
        """Ctrl-C cancels the lesson."""
        action = ActionClient(self.node, TeachGesture, "gesture/teach")
        goal = TeachGesture.Goal(name=name, repetitions=repetitions)
        self.wait(self.node.resolve_topic_name("gesture/teach"), action.server_is_ready)
        with _ctrl_c_noted() as presses:
            sent = action.send_goal_async(goal, lambda message: on_seen(message.feedback.seen))
            outcome = (lesson := self.result("gesture/teach", sent)).get_result_async()
            self.wait(
                "the lesson",
                lambda: presses or outcome.done() or not action.server_is_ready(),
                ANSWER,
            )
        if presses:
            lesson.cancel_goal_async()
        return _granted(self.result("gesture/teach", outcome).result).message

    def listen(self, topics: Sequence[str], duration: float) -> list[list[tuple[float, Array]]]:
        """Each cloud topic's stamps and points, from when all are heard. Large clouds are thinned."""
        heard: list[list[tuple[float, Array]]] = [[] for _ in topics]
        for topic, clouds in zip(topics, heard, strict=True):

            def keep(message: PointCloud2, clouds: list[tuple[float, Array]] = clouds) -> None:
                with suppress(InputError):
                    points = decode_points(message)
                    step = slice(
                        None, None, int((points.size / KEPT_POINTS) ** (1 / points.ndim)) + 1
                    )
                    clouds.append(
                        (
                            seconds(message.header.stamp) or time.time(),
                            points[(step,) * points.ndim].copy(),
                        )
                    )

            self.wait(
                f"a publisher of {self.node.resolve_topic_name(topic)}",
                partial(self._offers, topic),
            )
            reliable = all(
                one.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                for one in self._offers(topic)
            )
            self.node.create_subscription(
                PointCloud2, topic, keep, 5 if reliable else qos_profile_sensor_data
            )
        self.wait(f"messages on {' and '.join(topics)}", lambda: all(heard))
        self.pause(duration)
        return heard

    def _offers(self, topic: str) -> list[Any]:
        return self.node.get_publishers_info_by_topic(self.node.resolve_topic_name(topic))

    def _ask(self, service: str, request: Any, kind: type) -> Any:
        answer = self.send(kind, name := f"{self._output}/{service}", request)
        self.wait(name, lambda: answer.done() or not self._clients[name].service_is_ready(), ANSWER)
        return _granted(self.result(name, answer))


@contextmanager
def _ctrl_c_noted() -> Iterator[list[int]]:
    """An exception could strike before the goal's handle has come, and leave the lesson running."""
    presses: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, usual)


def _granted(answer: Any) -> Any:
    if not answer.success:
        raise FewshotError(answer.message)
    return answer
