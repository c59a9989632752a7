"""What teaching, renaming and forgetting do to the map's objects."""

from dataclasses import replace

import numpy as np
import pytest
from support.worlds import CLASSES, Robot, Thing, look

from fewshot_core import Segmenter, SemanticMap
from fewshot_core.library.backup import back_up, restore_backup
from fewshot_core.library.store import TaughtClass
from fewshot_core.simulate.room import MOUNT, furnished_room

CHAIR = Thing("chair", 2.5, 0.7)
TABLE = Thing("table", 1.8, -0.5)
BOTH = {1: "chair", 2: "table"}
CHAIRS, TABLES, *OTHERS = CLASSES
STOOLS = TaughtClass("stool", 9, (9,))


@pytest.fixture
def robot():
    robot = Robot()
    assert robot.circle([CHAIR, TABLE], np.array([2.2, 0]), 2.5, stops=40) == BOTH
    return robot


def test_renaming_and_forgetting_apply_at_once_and_can_be_taken_back(robot):
    robot.world.set_classes([replace(CHAIRS, name="seat")])
    assert robot.ids() == {1: "seat"}
    robot.world.set_classes([replace(CHAIRS, name="table"), replace(TABLES, name="chair")])
    assert robot.ids() == {1: "table", 2: "chair"}
    robot.world.set_classes([])
    robot.world.set_classes(CLASSES)
    assert robot.ids() == BOTH


def test_a_name_that_is_forgotten_and_taught_anew_starts_afresh_until_it_is_restored(robot):
    robot.world.set_classes([TABLES])
    robot.classes = [replace(CHAIRS, examples=(8,)), TABLES]
    assert robot.see([Thing("chair", -3, 0)], heading=180) == {2: "table", 3: "chair"}
    robot.world.set_classes([replace(CHAIRS, examples=(1, 8)), TABLES])
    assert robot.ids() == BOTH | {3: "chair"}


def test_classes_that_share_a_correction_stay_apart(robot):
    corrected = [replace(one, examples=(*one.examples, 8)) for one in (CHAIRS, TABLES)]
    robot.world.set_classes(corrected)
    robot.world.set_classes(corrected[1:])
    assert robot.ids() == {2: "table"}


def test_a_label_that_another_library_uses_too_is_not_the_same_class(robot):
    robot.world.set_classes([replace(STOOLS, label=CHAIRS.label), TABLES])
    assert robot.ids() == {2: "table"}


def test_teaching_one_class_leaves_the_evidence_for_the_others(robot):
    robot.classes = [CHAIRS, replace(TABLES, examples=(2, 8)), STOOLS]
    assert robot.see([CHAIR.taken_for(""), TABLE], views=40) == BOTH


@pytest.mark.parametrize(
    ("classes", "said", "after"),
    [
        ([replace(CHAIRS, examples=(1, 8)), TABLES], "", {2: "table"}),
        ([CHAIRS, TABLES, STOOLS], "stool", {1: "stool", 2: "table"}),
    ],
    ids=["a correction", "a new class"],
)
def test_a_lesson_holds_after_a_few_views_but_one_view_overturns_nothing(
    robot, classes, said, after
):
    robot.classes = classes
    things = [CHAIR.taken_for(said), TABLE]
    assert robot.see(things, views=1) == BOTH
    assert robot.see(things, views=25) == after


def test_a_view_says_nothing_of_a_class_that_it_was_not_searched_for(robot):
    robot.world.follow(lambda: CLASSES)
    robot.classes = [TABLES]
    assert robot.circle([CHAIR, TABLE], np.array([2.2, 0]), 2.5, stops=80) == BOTH

    robot.world.follow(lambda: [TABLES])
    cloud, found = look([CHAIR, TABLE], np.array([0, 0, 1.3]), 0)
    assert robot.world.update(robot.time, cloud, found, [0, 0, 1.3]) == [0, 2]


def test_real_libraries_are_told_apart_and_followed_through_every_edit(tmp_path):
    room = furnished_room(1)
    cloud = room.cloud()[::2, ::2, :3]
    things = room.things[::2, ::2]
    segmenter = Segmenter(library=tmp_path / "library.db")
    segmenter.teach("sofa", cloud, things == "sofa")
    world = SemanticMap()
    world.update(0, cloud, segmenter.segment(cloud), [0, 0, MOUNT.height])
    world.save(tmp_path / "room.map")

    def names(segmenter, world=world):
        world.set_classes(segmenter.known.learned())
        return [one.name for one in world.objects]

    assert names(segmenter) == ["sofa"]
    back_up(tmp_path / "library.db", tmp_path / "backup.db")
    segmenter.library.rename("sofa", "couch")
    assert (
        names(segmenter) == names(segmenter, SemanticMap.load(tmp_path / "room.map")) == ["couch"]
    )
    segmenter.forget("couch")
    assert names(segmenter) == []
    restore_backup(tmp_path / "backup.db", tmp_path / "library.db")
    assert names(segmenter) == ["sofa"]

    other = Segmenter()
    other.teach("table", cloud, things == "table")  # with the sofa's label and example number
    assert names(other) == []
