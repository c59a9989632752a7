"""Gestures from a depth camera. The people and rooms here are simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.depth_situations import SITUATIONS

from fewshot_core import GestureRecognizer
from fewshot_core.errors import InputError, ModelError
from fewshot_core.geometry.mount import Mount
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.runtime.model_folder import SHIPPED
from fewshot_core.simulate import show as radar_show
from fewshot_core.simulate.depth.actions import Action
from fewshot_core.simulate.depth.camera import Performer, box
from fewshot_core.simulate.depth.show import GESTURES
from fewshot_core.simulate.depth.situations import WALL, Situation
from fewshot_core.simulate.person import HANGING, Movement

ROOM = Situation()
SQUAT = Action(
    Movement.one_handed(HANGING, HANGING),
    posture=np.array([[[0, 0.3, 0], [0.9, 0, 0]], [[0, 0.3, 0], [1, 0, 0]]]),
)


@pytest.fixture(scope="module")
def taught():
    rng = np.random.default_rng(0)
    recognizer = GestureRecognizer(sensor="depth")
    for name, action in GESTURES.items():
        recognizer.teach(name, *(ROOM.show(action, rng) for _ in range(3)))
    return recognizer


def events(recognizer, frames):
    recognizer.pipeline.reset()
    return [event for time, cloud in frames for event in recognizer.push(time, cloud)]


@pytest.mark.parametrize(
    "title",
    [
        "30 frames a second",
        "4 m away",
        "camera 2 m high, and rolled",
        "behind a counter",
        "nothing behind",
        "noisy, with holes",
        "LiDAR, 64 rings, 3 m",
        "LiDAR, 32 rings, 3 m",
    ],
)
def test_a_gesture_is_reported_once_with_its_place(taught, rng, title):
    situation = SITUATIONS[title]
    (event,) = events(taught, situation.show(GESTURES["cheer"], rng))
    assert event.name == "cheer"
    assert event.position[:2] == pytest.approx(situation.place, abs=0.3)


@pytest.mark.parametrize("title", ["seated", "1 m away", "an unorganised cloud"])
def test_clips_are_named_in_other_situations_than_they_were_taught_in(taught, rng, title):
    for name, action in GESTURES.items():
        assert taught.rank(SITUATIONS[title].show(action, rng))[0][0] == name


def test_two_people_each_get_their_own_event(taught, rng):
    left = replace(ROOM, place=(2.8, 0.8)).performer(GESTURES["cheer"], rng)
    right = replace(ROOM, place=(2.6, -0.7)).performer(GESTURES["chop"], rng)
    found = events(taught, ROOM.frames([left, right], rng))
    assert sorted((one.name, one.position[1] > 0) for one in found) == [
        ("cheer", True),
        ("chop", False),
    ]
    assert found[0].performer != found[1].performer


def test_a_gesture_is_found_right_after_a_walk(taught, rng):
    performer = ROOM.performer(GESTURES["cheer"], rng)
    way = np.linspace([-1.8, 0.6, 0], [0, 0, 0], 20)
    walk = performer.skeleton[:1] + way[:, None]
    skeleton = np.concatenate([walk, walk[-1:], walk[-1:], performer.skeleton])
    (event,) = events(taught, ROOM.frames([replace(performer, skeleton=skeleton)], rng))
    assert event.name == "cheer"


def test_lowering_the_arm_from_a_held_pose_is_no_event(rng):
    raised = Action(Movement.one_handed(HANGING, (0.1, -0.98, 0.1)), from_rest=False, to_rest=False)
    up = raised.perform(0.1, rng, freedom=0)
    held = np.concatenate([up, np.repeat(up[-1:], 22, axis=0)])
    lowered = np.concatenate([up[::-1], np.repeat(up[:1], 18, axis=0)])
    recognizer = GestureRecognizer(sensor="depth")
    for name, skeleton in [("up", held), ("down", lowered)]:
        recognizer.teach(name, *(ROOM.frames([Performer(skeleton)], rng) for _ in range(2)))
    frames = ROOM.frames([Performer(np.concatenate([held, lowered]))], rng)
    assert [event.name for event in events(recognizer, frames)] == ["up"]


def test_a_gesture_may_be_followed_by_its_reverse(rng):
    out_and_back = ROOM.performer(GESTURES["point"], rng).skeleton
    recognizer = GestureRecognizer(sensor="depth")
    for name, skeleton in [("out", out_and_back), ("in", out_and_back[::-1])]:
        recognizer.teach(name, *(ROOM.frames([Performer(skeleton)], rng) for _ in range(2)))
    rest = np.repeat(out_and_back[:1], 10, axis=0)
    both = Performer(np.concatenate([out_and_back, out_and_back[::-1], rest]))
    assert [event.name for event in events(recognizer, ROOM.frames([both], rng))] == ["out", "in"]


def test_a_held_pose_alone_can_be_encoded(taught, rng):
    clip = taught.sensor.checked_clip(ROOM.show(GESTURES["cheer"], rng))
    assert np.isfinite(taught.encode(clip[clip[:, 3] == 0]).embedding).all()


def test_a_squat_is_no_gesture(taught, rng):
    assert events(taught, ROOM.show(SQUAT, rng)) == []


def test_a_dark_patch_that_drops_out_is_no_motion(taught, rng):
    (_, still), *_ = replace(ROOM, room=(WALL, box((2, 1), (0.3, 0.6, 1.5)))).show(SQUAT, rng)
    taught.pipeline.reset()
    for number in range(30):
        cloud = still.copy()
        if number > 4 and rng.random() < 0.5:
            cloud[30:90, :45] = np.nan
        taught.push(number / 10, cloud)
        assert len(taught.pipeline.people) == 0


def test_nothing_is_reported_while_the_camera_turns(taught, rng):
    performer = ROOM.performer(GESTURES["cheer"], rng)
    taught.pipeline.reset()
    found = []
    for number, skeleton in enumerate(performer.skeleton):
        camera = replace(ROOM.camera, mount=Mount(axes="optical", height=1.1, yaw=number - 15))
        depth = camera.film([replace(performer, skeleton=skeleton[None])], [WALL], rng)
        found += taught.push(number / 10, ROOM.camera.level_clouds(depth)[0])
    assert found == []
    assert "the camera is moving" in taught.pipeline.suspension


def test_one_name_holds_examples_of_both_sensors(tmp_path, fewshot, rng):
    library = tmp_path / "both.db"
    radar = GestureRecognizer(library=library)
    radar.teach("hello", radar_show.performance("hail", rng))
    radar.teach("radar only", radar_show.performance("sweep", rng))
    camera = GestureRecognizer(library=library, sensor="depth")
    camera.teach("hello", ROOM.show(GESTURES["cheer"], rng), ROOM.show(GESTURES["cheer"], rng))

    assert camera.classes == ["hello"]
    assert radar.classes == ["hello", "radar only"]
    assert fewshot("gestures", "list", "--library", library).splitlines() == [
        "1\thello\t3 examples\t1 radar, 2 depth",
        "2\tradar only\t1 example\t1 radar",
    ]


def test_the_command_line_teaches_from_and_runs_on_a_tilted_cameras_bag(tmp_path, fewshot, rng):
    situation = SITUATIONS["camera 2 m high, and rolled"]
    with new_bag(tmp_path / "cheers") as bag:
        for number, depth in enumerate(situation.depths(3 * [GESTURES["cheer"]], rng)):
            cloud = situation.camera.intrinsics.unproject(depth)
            bag.add_cloud("/camera/points", 5 + number / 10, "camera", cloud_fields(cloud))

    assert "from 3 repetitions" in fewshot("gestures", "teach", "cheer", "cheers")
    printed = fewshot("gestures", "run", "cheers", "--picture", "trail.png")
    found = [json.loads(line) for line in printed.splitlines()]
    assert [event["name"] for event in found] == 3 * ["cheer"]
    assert found[0]["position"][2] == pytest.approx(2.3, abs=0.3)  # along the optical axis
    assert (tmp_path / "trail.png").exists()


@pytest.mark.parametrize(
    ("clip", "cause"),
    [
        ([], "no motion"),
        ([(0.0, np.ones((9, 9, 3))), (0.1, np.ones((9, 9, 3)))], "no motion"),
        (np.ones((4, 9, 9, 3)), "each .seconds, cloud."),
        ([(0.0, np.ones((9, 2)))], r"\[H, W, 3\] or \[N, 3\]"),
        ([(0.1, np.ones((9, 3))), (0.0, np.ones((9, 3)))], "in order"),
        ([(0, np.ones((9, 3))), (100, np.ones((9, 3)))], "timed in seconds"),
    ],
)
def test_an_unusable_clip_is_refused_with_its_cause(taught, clip, cause):
    with pytest.raises(InputError, match=cause):
        taught.teach("other", clip)
    assert "other" not in taught.classes


def test_a_model_of_the_other_sensor_is_refused():
    with pytest.raises(ModelError, match="is a model for the sensor 'radar'"):
        GestureRecognizer(SHIPPED / "gestures", sensor="depth")


clouds = array_shapes(min_dims=1, max_dims=2, min_side=0, max_side=30).flatmap(
    lambda shape: arrays(
        np.float32, (*shape, 3), elements=st.floats(-4, 4, width=32) | st.floats(width=32)
    )
)


@settings(max_examples=30)
@given(st.lists(clouds, max_size=4))
def test_no_cloud_breaks_a_stream(taught, frames):
    assert events(taught, [(number / 10, cloud) for number, cloud in enumerate(frames)]) == []
