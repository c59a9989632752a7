import numpy as np

from fewshot_core.mapping.tracker import Tracker
from fewshot_core.scenes.objects import NamedBox


def chairs(*sides, label=1):
    return [NamedBox(np.array([3, y, 0.4]), np.full(3, 0.5), 0, "chair", label, 0.9) for y in sides]


def test_ids_hold_while_the_sensor_turns_and_over_a_missed_view():
    tracker = Tracker()
    assert tracker.update(chairs(0, 0.7, 2)) == [1, 2, 3]
    assert tracker.update(chairs(2.7, 0.7, 1.4)) == [3, 1, 2]
    assert tracker.update(chairs(0.7, 2.7)) == [1, 3]
    assert tracker.update(chairs(0.7, 1.4, 2.7) + chairs(0.7, label=2)) == [1, 2, 3, 4]


def test_an_object_that_was_long_gone_gets_a_new_id():
    tracker = Tracker()
    tracker.update(chairs(0))
    for _ in range(6):
        assert tracker.update([]) == []
    assert tracker.update(chairs(0)) == [2]
