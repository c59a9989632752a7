import sqlite3
from contextlib import closing

import numpy as np
import pytest

from fewshot_core.library.backup import back_up, restore_backup
from fewshot_core.simulate.room import CAMERA, furnished_room

pytest.importorskip("fewshot_ros", reason="source scripts/ros-env.sh")
from fewshot_msgs.srv import Forget
from fewshot_ros.harness.sensors import SceneHarness

ROOM = furnished_room(1)


def test_a_node_labels_while_its_library_is_locked_and_follows_a_restore(harness, tmp_path):
    scenes = SceneHarness(harness)

    def labels():
        points = scenes.show_images(CAMERA, ROOM.depth, ROOM.colours)
        return set(np.unique(points["label"])) - {0}

    assert not labels()
    assert scenes.teach_mask("sofa", ROOM.things == "sofa").success
    back_up(harness.library, tmp_path / "backup.db")
    assert harness.call(Forget, "segmentation/forget", name="sofa").success
    assert scenes.teach_mask("table", ROOM.things == "table").success

    with closing(sqlite3.connect(harness.library, isolation_level=None)) as importer:
        importer.execute("BEGIN EXCLUSIVE")
        assert labels() == {2}
        assert "locked" not in harness.log("segmentation")

    restore_backup(tmp_path / "backup.db", harness.library)
    harness.wait("the restored class", lambda: labels() == {1})
