from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.worlds import CLASSES, Robot, Thing

from fewshot_core import SemanticMap
from fewshot_core.errors import InputError

ROOM = [Thing("chair", 2.5, 0.7), Thing("table", 3, -0.8)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    robot = Robot(SemanticMap("map"))
    robot.time = 1000
    robot.see(ROOM)
    file = tmp_path_factory.mktemp("maps") / "room.map"
    robot.world.save(file)
    return robot.world, file


def test_a_loaded_map_goes_on_with_its_ids_on_any_clock(saved):
    world, file = saved
    robot = Robot(SemanticMap.load(file, "/map"))
    for old, new in zip(world.objects, robot.world.objects, strict=True):
        assert repr(old) == repr(new)
        old_goal = world.goal_for(old, [0, 0, 0])
        assert np.array_equal(old_goal.position, robot.world.goal_for(new, [0, 0, 0]).position)
    assert robot.see([*ROOM, Thing("sofa", 5, 1)]) == {1: "chair", 2: "table", 3: "sofa"}


def test_classes_are_matched_by_name_and_wait_until_they_are_taught(saved):
    world = SemanticMap.load(saved[1])
    chair, table, sofa, *_ = CLASSES
    world.set_classes([replace(sofa, label=1), replace(table, label=7)])
    assert [(one.name, one.label) for one in world.objects] == [("table", 7)]
    world.set_classes([replace(chair, label=8)])
    assert [(one.id, one.name) for one in world.objects] == [(1, "chair")]


def test_only_a_map_of_the_same_frame_is_replaced_and_only_on_request(saved, tmp_path):
    world, file = saved
    with pytest.raises(InputError, match="exists already"):
        world.save(file)
    with pytest.raises(InputError, match="'map', not in 'odom'"):
        SemanticMap("odom").save(file, replace=True)
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(InputError, match="not a map"):
        world.save(notes, replace=True)
    assert notes.read_text() == "mine"

    SemanticMap("map").save(tmp_path / "new.map")
    assert SemanticMap.load(tmp_path / "new.map").objects == []
    world.save(tmp_path / "new.map", replace=True)
    assert len(SemanticMap.load(tmp_path / "new.map").objects) == 2


@settings(max_examples=40)
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_file_that_is_cut_or_changed_anywhere_is_refused(saved, share, is_cut):
    content = bytearray(saved[1].read_bytes())
    place = int(share * len(content))
    content[place] ^= 1
    damaged = saved[1].with_name("damaged.map")
    damaged.write_bytes(content[:place] if is_cut else content)
    with pytest.raises(InputError, match=r"damaged\. Copy|not a map"):
        SemanticMap.load(damaged)
