"""The `fewshot` command's side of a running node."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import product
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np
from fewshot_msgs import msg
from fewshot_msgs.action import TeachGesture, TeachWords
from fewshot_msgs.msg import Click, Motion
from fewshot_msgs.srv import (
    CorrectMotion,
    DeleteObject,
    ExportClasses,
    FindObjects,
    Forget,
    ImportClasses,
    KeepSightings,
    ListClasses,
    ListMotions,
    RemoveExamples,
    Rename,
    Restore,
    Select,
    SetThisOne,
    TeachObject,
    Undo,
)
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
from fewshot_core.mapping.goals import Goal
from fewshot_core.paths import OWNER_ONLY, check_new, new_file
from fewshot_core.scenes.words.verdict import Verdict
from fewshot_core.viz.sightings import Progress
from fewshot_core.viz.snapshot import Region, Snapshot
from fewshot_ros.client.client import Client
from fewshot_ros.client.signals import deferring_signals
from fewshot_ros.common.library_services import check_transfer
from fewshot_ros.common.messages import image_message, point_message, vector_message
from fewshot_ros.common.viewer_messages import goal_of, mapped_region, progress_of, snapshot_of
from fewshot_ros.segmentation.map_services import MAX_FOUND_OBJECTS

if TYPE_CHECKING:
    from fewshot_core.scenes.selection import Selection

log = logging.getLogger(__name__)

DISCOVERY_TIMEOUT = 15.0  # seconds
ANSWER_TIMEOUT = 900.0  # seconds, while the node is there
GOAL_TIMEOUT = 7200.0  # seconds, likewise; a model may have to be fetched
PARTING_TIMEOUT = 2.0  # seconds for each answer, when this program is ending
SERVICE_PREFIXES = {"gestures": "gesture", "scenes": "segmentation"}
MAX_KEPT_POINTS = 30_000  # of each cloud that is listened to
LISTENING_DEPTH = 5  # messages
MAX_NUMBER = 2**32 - 1  # of an example or a motion, that a request can carry

StampedPoints = tuple[float, Array]


class Remote(Client):
    """`node` is a node's full name, or its namespace. It edits as `library.editor.Editor` does."""

    list_timeout = ANSWER_TIMEOUT  # seconds, for calls that change nothing

    def __init__(self, kind: str, node: str) -> None:
        super().__init__(_namespace_of(node), DISCOVERY_TIMEOUT, role=f"{kind}_")
        self._prefix = SERVICE_PREFIXES[kind]
        self._actions: dict[str, ActionClient] = {}

    def listing(self) -> ListClasses.Response:
        return self._ask(ListClasses, "list", ListClasses.Request(), self.list_timeout)

    def classes(self, forgotten: bool = False) -> list[tuple[int, str, int]]:
        answer = self.listing()
        classes = answer.forgotten if forgotten else answer.classes
        return [(one.id, one.name, one.examples) for one in classes]

    def aliases(self) -> dict[str, str]:
        answer = self.listing()
        return {one.name: one.gives_way_to for one in answer.classes if one.gives_way_to}

    def sensors(self) -> dict[str, str]:
        answer = self.listing()
        return {one.name: one.sensors for one in answer.classes if one.sensors}

    def rename(self, name: str, new_name: str) -> str:
        return self._ask(Rename, "rename", Rename.Request(name=name, new_name=new_name)).message

    def set_this_one(self, name: str, this_one: bool) -> str:
        request = SetThisOne.Request(name=name, this_one=this_one)
        return self._ask(SetThisOne, "set_this_one", request).message

    def forget(self, name: str) -> str:
        return self._ask(Forget, "forget", Forget.Request(name=name)).message

    def remove(self, name: str, numbers: Sequence[int]) -> str:
        for number in numbers:
            if not 1 <= number <= MAX_NUMBER:
                raise InputError(f"There is no example {number}. They are counted from 1.")
        request = RemoveExamples.Request(name=name, numbers=list(numbers))
        return self._ask(RemoveExamples, "remove", request).message

    def undo(self, name: str) -> str:
        return self._ask(Undo, "undo", Undo.Request(name=name)).message

    def restore(self, name: str) -> str:
        return self._ask(Restore, "restore", Restore.Request(name=name)).message

    def motions(self) -> list[Motion]:
        """The oldest first."""
        answer = self._ask(ListMotions, "recent", ListMotions.Request(), self.list_timeout)
        return list(answer.motions)

    def recent_motions(self) -> list[str]:
        return [_motion_line(motion) for motion in self.motions()]

    def correct(self, name: str, number: int) -> str:
        if not 0 <= number <= MAX_NUMBER:
            raise InputError(f"There is no motion {number}. 'fewshot gestures recent' lists them.")
        request = CorrectMotion.Request(name=name, number=number)
        return self._ask(CorrectMotion, "correct", request).message

    def delete_object(self, object_id: int, may_return: bool) -> str:
        request = DeleteObject.Request(id=object_id, may_return=may_return)
        return self._ask(DeleteObject, "map/delete", request).message

    def export_to(self, path: Path, names: Sequence[str]) -> str:
        check_new(path)
        answer = self._ask(ExportClasses, "export", ExportClasses.Request(names=names))
        with new_file(path) as draft:
            draft.touch(OWNER_ONLY)
            draft.write_bytes(answer.data)
        return answer.message

    def import_from(self, path: Path, names: Sequence[str]) -> str:
        check_transfer(path.stat().st_size)
        request = ImportClasses.Request(names=names)
        request.data.frombytes(path.read_bytes())
        return self._ask(ImportClasses, "import", request).message

    def find(self, name: str, object_id: int = 0) -> list[tuple[Region, Goal | None]]:
        """The nearest to the sensor first."""
        request = FindObjects.Request(name=name, id=object_id, max_objects=MAX_FOUND_OBJECTS)
        found = self._ask(FindObjects, "find", request).objects
        return [(mapped_region(one.object), goal_of(one)) for one in found]

    def labelled_view(self) -> tuple[Snapshot, Array]:
        """The next one that the node publishes, with all of its labelled points."""
        snapshots: list[msg.Snapshot] = []
        clouds = deque[PointCloud2](maxlen=LISTENING_DEPTH)
        self.node.create_subscription(msg.Snapshot, "segmentation/snapshot", snapshots.append, 1)
        self.node.create_subscription(
            PointCloud2, "segmentation", lambda one: clouds.append(one), 1
        )

        def pairs() -> list[tuple[msg.Snapshot, PointCloud2]]:
            return [pair for pair in product(snapshots, clouds) if pair[0].header == pair[1].header]

        what = f"a view on {self.node.resolve_topic_name('segmentation')}"
        snapshot, cloud = self.wait(what, pairs)[-1]
        return snapshot_of(snapshot), decode_points(cloud)

    def select(self, view: int, clicks: Sequence[Sequence[float]]) -> Bools:
        """For each sample of that view's snapshot."""
        request = Select.Request(view=view, clicks=_click_messages(clicks))
        return np.array(self._ask(Select, "select", request).selected, bool)

    def teach_object(self, name: str, selection: "Selection", view: int = 0) -> str:
        """With no clicks, box or mask, it teaches what has been clicked in rviz2."""
        request = TeachObject.Request(
            name=name, not_this=selection.not_this, this_one=selection.this_one, view=view
        )
        request.clicks = _click_messages(selection.clicks or ())
        if selection.surface is not None:
            request.shape = request.SURFACE if selection.surface else request.OBJECT
        if selection.box:
            request.box_center = point_message(np.array(selection.box[:3]))
            request.box_size = vector_message(np.array(selection.box[3:]))
        if selection.mask is not None:
            request.mask = image_message(Header(), selection.mask.astype(np.uint8), "mono8")
        return self._ask(TeachObject, "teach", request).message

    def teach_words(
        self,
        words: Mapping[str, str],
        seconds: float,
        report: Callable[[Progress], None],
        verdict: Verdict,
        awaits_verdict: bool = False,
    ) -> str:
        """`words` are those of each name."""
        goal = TeachWords.Goal(
            names=list(words), words=list(words.values()), seconds=seconds, review=awaits_verdict
        )

        def give_verdict(handle: Any) -> None:
            if verdict.is_cancelled:
                handle.cancel_goal_async()
            else:
                keep = KeepSightings.Request(numbers=list(verdict.kept))
                self.send(KeepSightings, "segmentation/keep_sightings", keep)

        return self._pursue(
            TeachWords,
            "teach_words",
            goal,
            on_feedback=lambda one: report(progress_of(one)),
            is_ended=lambda: verdict.is_given,
            end=give_verdict,
        )

    def teach_gesture(
        self, name: str, repetitions: int, on_seen: Callable[[int], None], stop: Event
    ) -> str:
        return self._pursue(
            TeachGesture,
            "teach",
            TeachGesture.Goal(name=name, repetitions=repetitions),
            on_feedback=lambda one: on_seen(one.seen),
            is_ended=stop.is_set,
            end=lambda handle: handle.cancel_goal_async(),
        )

    def listen(self, topics: Sequence[str], duration: float) -> list[list[StampedPoints]]:
        """The clouds of each topic, until `duration` seconds after all have been heard."""
        heard = [self._collect_clouds(topic) for topic in topics]
        self.wait(f"messages on {' and '.join(topics)}", lambda: all(heard))
        self.pause(duration)
        return heard

    def _collect_clouds(self, topic: str) -> list[StampedPoints]:
        """A list that grows while this client waits."""
        clouds: list[StampedPoints] = []

        def keep(message: PointCloud2) -> None:
            with suppress(InputError):
                cloud_time = seconds(message.header.stamp) or time.time()
                clouds.append((cloud_time, _thinned(decode_points(message))))

        resolved = self.node.resolve_topic_name(topic)
        find_publishers = partial(self.node.get_publishers_info_by_topic, resolved)
        publishers = self.wait(f"a publisher of {resolved}", find_publishers)
        offers = {publisher.qos_profile.reliability for publisher in publishers}
        qos = LISTENING_DEPTH if offers == {ReliabilityPolicy.RELIABLE} else qos_profile_sensor_data
        self.node.create_subscription(PointCloud2, topic, keep, qos)
        return clouds

    def _idle(self) -> None:
        with deferring_signals():
            super()._idle()

    def _ask(self, kind: type, name: str, request: Any, timeout: float = ANSWER_TIMEOUT) -> Any:
        service = f"{self._prefix}/{name}"
        answer = self.send(kind, service, request)
        client = self._service_clients[service]
        self.wait(service, lambda: answer.done() or not client.service_is_ready(), timeout)
        return _successful(self.result(service, answer))

    def _pursue(
        self,
        kind: type,
        name: str,
        goal: Any,
        on_feedback: Callable[[Any], None],
        is_ended: Callable[[], bool],
        end: Callable[[Any], None],
    ) -> str:
        """The goal's answer. If our side ends it first, `end` gets its handle to tell the node."""
        action = self._action(kind, name, is_ended)
        with ExitStack() as if_interrupted:
            with deferring_signals():
                sent = action.send_goal_async(goal, lambda one: on_feedback(one.feedback))
                if_interrupted.callback(self._cancel, sent)
            handle = self.result(f"{self._prefix}/{name}", sent)
            outcome = handle.get_result_async()
            self._wait_while_served(name, lambda: outcome.done() or is_ended())
            if is_ended():
                end(handle)
            self._wait_while_served(name, outcome.done)
            if_interrupted.pop_all()
        return _successful(self.result(f"{self._prefix}/{name}", outcome).result).message

    def _action(self, kind: type, name: str, is_ended: Callable[[], bool]) -> ActionClient:
        """Once its server is there."""
        topic = f"{self._prefix}/{name}"
        if name not in self._actions:
            self._actions[name] = ActionClient(self.node, kind, topic)
        action = self._actions[name]
        full_name = self.node.resolve_topic_name(topic)
        self.wait(full_name, lambda: action.server_is_ready() or is_ended())
        if not action.server_is_ready():
            raise FewshotError(f"Cancelled before {full_name} was found. Nothing was stored.")
        return action

    def _cancel(self, sent: Any) -> None:
        """It waits for the answer, as a request can be lost when its sender has gone."""
        try:
            handle = self.wait("the goal's handle", sent.result, PARTING_TIMEOUT)
            self.wait("the cancel's answer", handle.cancel_goal_async().done, PARTING_TIMEOUT)
        except FewshotError:
            log.warning("The node does not answer, so the lesson may still be running there.")

    def _wait_while_served(self, name: str, is_over: Callable[[], bool]) -> None:
        is_served = self._actions[name].server_is_ready
        self.wait(f"{self._prefix}/{name}", lambda: is_over() or not is_served(), GOAL_TIMEOUT)


def _namespace_of(node: str) -> str:
    namespace = f"/{node.strip('/')}".removesuffix("/gestures").removesuffix("/segmentation") or "/"
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException as error:
        raise InputError(
            f"{node!r} is no node's name. Give one as 'ros2 node list' shows it."
        ) from error
    return namespace


def _motion_line(motion: Motion) -> str:
    columns = [
        str(motion.number),
        f"{seconds(motion.age):.0f} s ago",
        f"{seconds(motion.duration):.1f} s",
        f"{motion.distance:.1f} m away",
        motion.verdict,
    ]
    if motion.corrected_to:
        columns.append(f"corrected to {motion.corrected_to}")
    return "\t".join(columns)


def _thinned(points: Array) -> Array:
    """Evenly along each axis, so that an organised cloud stays so."""
    step = int((points.size / MAX_KEPT_POINTS) ** (1 / points.ndim)) + 1
    return points[(slice(None, None, step),) * points.ndim].copy()


def _click_messages(clicks: Sequence[Sequence[float]]) -> list[Click]:
    return [Click(at=[float(number) for number in click]) for click in clicks]


def _successful(answer: Any) -> Any:
    if not answer.success:
        raise FewshotError(answer.message)
    return answer
