"""Views whose stamps are wrong, and clocks that move."""

import pytest
from support.worlds import Robot, Thing

from fewshot_core import SemanticMap

CHAIR = Thing("chair", 2.5, 0.7)
SOFA = Thing("sofa", -3, 0)
TABLE = Thing("table", 0, 3)


@pytest.fixture
def robot(tmp_path):
    """It has loaded a chair, and then seen a sofa."""
    earlier = Robot()
    earlier.see([CHAIR])
    earlier.world.save(tmp_path / "room.map")
    robot = Robot(SemanticMap.load(tmp_path / "room.map"))
    robot.time = 100
    assert robot.see([SOFA], heading=180, views=30) == {1: "chair", 2: "sofa"}
    return robot


@pytest.mark.parametrize("views", [1, 4])
@pytest.mark.parametrize("error", [-1.6, -5, -100, 2, 1e9])
def test_stray_views_are_counted_and_cost_nothing(robot, error, views):
    time = robot.time
    robot.time += error
    robot.see([SOFA], heading=180, views=views)
    robot.time = time
    assert robot.see([TABLE], heading=90) == {1: "chair", 2: "sofa", 3: "table"}
    assert robot.world.stray_views == views


def test_a_late_view_is_left_out_but_another_sensor_may_trail_a_little(robot):
    time = robot.time
    for lateness, names in [(0.6, []), (0.4, ["table"])]:
        for _ in range(10):
            robot.time = time - lateness - 0.2
            robot.see([TABLE], heading=90, views=1)
        assert [one.name for one in robot.world.find("table")] == names


def test_a_clock_that_is_set_back_loses_nothing_and_the_map_goes_on(robot, caplog):
    robot.see([], heading=180, views=1)
    robot.time -= 3
    assert robot.see([TABLE], heading=90, views=7) == {1: "chair", 2: "sofa", 3: "table"}
    assert "set back by 2.0 s" in caplog.text
    assert robot.see([], heading=180, views=6) == {1: "chair", 3: "table"}


@pytest.mark.parametrize("start", [0, 100.4])
def test_a_clock_that_restarts_says_so_and_keeps_what_was_loaded(robot, caplog, start):
    robot.time = start
    assert robot.see([TABLE], heading=90, views=5) == {1: "chair", 3: "table"}
    assert "restarted" in caplog.text
    assert robot.world.goal_for(robot.world.objects[0])


def test_a_clock_that_restarts_keeps_what_was_saved(robot, tmp_path):
    robot.world.save(tmp_path / "room.map", replace=True)
    robot.time = 0
    assert robot.see([], heading=90, views=5) == {1: "chair", 2: "sofa"}


def test_a_late_view_between_those_of_a_slow_sensor_does_not_make_them_the_strays(robot):
    for _ in range(5):
        robot.time += 0.8
        robot.see([SOFA], heading=180, views=1)
    robot.time -= 4
    robot.see([TABLE], heading=90, views=1)
    assert robot.world.stray_views == 1


def test_a_date_that_is_corrected_to_before_the_run_is_no_restart_but_a_looping_bag_is():
    robot = Robot()
    robot.time = 1.8e9
    robot.see([SOFA], heading=180, views=30)
    robot.time -= 3600
    start = robot.time
    assert robot.see([TABLE], heading=90, views=30) == {1: "sofa", 2: "table"}
    robot.time = start
    assert robot.see([CHAIR], views=5) == {3: "chair"}
