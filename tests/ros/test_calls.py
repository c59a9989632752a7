"""Every call is answered, and the answer says truly whether its edit was stored."""

import signal
from contextlib import closing

import numpy as np
import pytest
from support.radar import made

from fewshot_core.io.fields import cloud_fields
from fewshot_core.library.store import Library
from fewshot_core.radar.clouds import radar_fields
from fewshot_core.simulate.room import CAMERA, furnished_room

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.action import TeachGesture
from fewshot_msgs.srv import ListClasses, TeachObject
from fewshot_ros.common.messages import cloud_message, stamp
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

ROOM = furnished_room(1)
IS_FLOOR = (ROOM.things == "floor").astype(np.uint8)
FLOOR = cloud_fields(CAMERA.unproject(ROOM.depth), label=IS_FLOOR)[::8, ::8]
DEEP = QoSProfile(depth=1000)
WAITING_CALLS = 32  # the reference's limit


def teach_many(harness, count):
    """The futures of the answers, by the name that each teaches."""
    client = harness.node.create_client(TeachObject, "segmentation/teach", qos_profile=DEEP)
    harness.call(ListClasses, "segmentation/list")
    harness.wait("the service", client.service_is_ready)
    cloud = cloud_message(Header(frame_id="camera"), FLOOR)
    names = [f"floor {number}" for number in range(count)]
    return {name: client.call_async(TeachObject.Request(name=name, cloud=cloud)) for name in names}


def answers(harness, calls):
    harness.wait("all answers", lambda: all(call.done() for call in calls.values()))
    return {name: call.result() for name, call in calls.items()}


def succeeded(answered):
    return {name for name, answer in answered.items() if answer.success}


def stored(harness, kind):
    with closing(Library(kind, harness.library)) as library:
        return {one.name for one in library.classes()}


def change(harness, node, *labels):
    """Without waiting for the last one's answer."""
    for label in labels[:-1]:
        harness.call(ChangeState, f"{node}/change_state", transition=Transition(label=label))
    request = ChangeState.Request(transition=Transition(label=labels[-1]))
    return harness.send(ChangeState, f"{node}/change_state", request)


def end(harness, node, how):
    """Returns when the node has begun to end."""
    if how == "signal":
        harness.processes[node].send_signal(signal.SIGINT)
    else:
        change(harness, node, *{"cleanup": ["deactivate", how], "shutdown": [how]}[how])
    harness.pause(2)  # longer than a signal gives a node that has no call to answer


@pytest.fixture
def outlives_nodes(harness, monkeypatch):
    """An answer may be read after its node has ended."""
    monkeypatch.setattr(harness, "_is_hopeless", lambda: False)


@pytest.mark.parametrize("count", [30, 150])
def test_a_burst_is_answered_though_the_node_is_held_up(harness, held_up, tmp_path, count):
    harness.start("segmentation", held_up("segmentation"))
    (tmp_path / "add_example").touch()
    calls = teach_many(harness, count)
    refused = max(count - WAITING_CALLS, 0)
    harness.wait("the refusals", lambda: sum(call.done() for call in calls.values()) >= refused)
    (tmp_path / "add_example").unlink()

    answered = answers(harness, calls)
    assert succeeded(answered) == stored(harness, "scenes")
    reasons = [answer.message for answer in answered.values() if not answer.success]
    assert ["calls are waiting already" in reason for reason in reasons] == [True] * refused


@pytest.mark.usefixtures("outlives_nodes")
@pytest.mark.parametrize("how", ["cleanup", "shutdown", "signal"])
def test_the_running_call_is_finished_and_the_waiting_are_refused(harness, held_up, tmp_path, how):
    harness.start("segmentation", held_up("segmentation"))
    (tmp_path / "add_example").touch()
    calls = teach_many(harness, 16)
    harness.wait("the first call", (tmp_path / "add_example.reached").exists)
    end(harness, "segmentation", how)
    (tmp_path / "add_example").unlink()

    answered = answers(harness, calls)
    assert succeeded(answered) == stored(harness, "scenes") == {"floor 0"}
    assert "Nothing was changed" in answered["floor 15"].message


@pytest.mark.usefixtures("outlives_nodes")
def test_a_signal_during_a_cleanup_waits_for_the_running_call(harness, held_up, tmp_path):
    harness.start("segmentation", held_up("segmentation"))
    (tmp_path / "add_example").touch()
    calls = teach_many(harness, 4)
    harness.wait("the first call", (tmp_path / "add_example.reached").exists)
    end(harness, "segmentation", "cleanup")
    end(harness, "segmentation", "signal")
    assert harness.processes["segmentation"].poll() is None
    (tmp_path / "add_example").unlink()
    assert succeeded(answers(harness, calls)) == stored(harness, "scenes") == {"floor 0"}


@pytest.mark.usefixtures("outlives_nodes")
def test_a_call_that_never_ends_is_answered_before_the_node_does(harness, held_up, tmp_path):
    harness.start("segmentation", held_up("segmentation"))
    (tmp_path / "add_example").touch()
    calls = teach_many(harness, 2)
    harness.wait("the first call", (tmp_path / "add_example.reached").exists)
    end(harness, "segmentation", "signal")
    running, waiting = answers(harness, calls).values()
    assert "may or may not be stored" in running.message
    assert "Nothing was changed" in waiting.message


def test_services_refuse_after_a_cleanup_and_serve_again_after_a_configure(harness):
    harness.start("segmentation")
    harness.result("the cleanup", change(harness, "segmentation", "deactivate", "cleanup"))
    assert "unconfigured" in harness.call(ListClasses, "segmentation/list").message
    harness.result("the start", change(harness, "segmentation", "configure", "activate"))
    assert succeeded(answers(harness, teach_many(harness, 1))) == {"floor 0"}


def ask_for_lessons(harness, count):
    """The futures of the results, by the name that each teaches."""
    queues = {f"{part}_service_qos_profile": DEEP for part in ("goal", "result")}
    action = ActionClient(harness.node, TeachGesture, "gesture/teach", **queues)
    harness.call(ListClasses, "gesture/list")
    harness.wait("the action", action.server_is_ready)
    names = [f"hail {number}" for number in range(count)]
    sent = {
        name: action.send_goal_async(TeachGesture.Goal(name=name, repetitions=3)) for name in names
    }
    return {name: goal.get_result_async() for name, goal in answers(harness, sent).items()}


@pytest.mark.usefixtures("outlives_nodes")
@pytest.mark.parametrize("how", ["cleanup", "shutdown", "signal"])
def test_a_burst_of_lessons_and_the_one_that_is_watching_get_their_results(harness, how):
    harness.start("gestures")
    lessons = ask_for_lessons(harness, 40)
    harness.wait("the refusals", lambda: sum(one.done() for one in lessons.values()) == 39)
    end(harness, "gestures", how)
    results = [answer.result for answer in answers(harness, lessons).values()]
    assert sum("is being taught" in result.message for result in results) == 39
    assert sum("Nothing was stored" in result.message for result in results) == 1
    assert not stored(harness, "gestures")


@pytest.mark.usefixtures("outlives_nodes")
@pytest.mark.parametrize("how", ["cleanup", "signal"])
def test_a_lesson_that_is_being_stored_says_so(harness, diagnosis, held_up, tmp_path, how):
    harness.start("gestures", held_up("gestures"))
    (tmp_path / "finish").touch()
    radar = harness.publisher(PointCloud2, "radar/points")
    lessons = ask_for_lessons(harness, 1)
    diagnosis("gestures", "is silent")
    for number, points in enumerate(made("hail", 4)):
        header = Header(stamp=stamp(1 + number / 10), frame_id="radar")
        radar.publish(cloud_message(header, radar_fields(points, points[:, 0])))
    harness.wait("the lesson's end", (tmp_path / "finish.reached").exists)
    end(harness, "gestures", how)
    (tmp_path / "finish").unlink()
    assert answers(harness, lessons)["hail 0"].result.success
    assert stored(harness, "gestures") == {"hail 0"}
