import json
import subprocess
import sys

import numpy as np
from PIL import Image
from plyfile import PlyData
from support.radar import CALIBRATION, capture, made

from fewshot_core.clouds.fields import with_fields
from fewshot_core.clouds.files import write_ply
from fewshot_core.simulate.room import furnished_room

LEVEL = ["--mount", CALIBRATION / "level-mount.yaml"]


def test_gestures_from_a_recording_to_events(fewshot, tmp_path):
    (tmp_path / "hail.dat").write_bytes(capture(made("hail", 4)))
    (tmp_path / "still.dat").write_bytes(capture([np.empty((0, 4))] * 9))
    fewshot("gestures", "run", "hail.dat", "--library", "l.db", "--no-ready-made", fails="no library at")
    fewshot("gestures", "teach", "hail", "still.dat", "--library", "l.db", fails="No gesture shows")
    assert "4 repetitions" in fewshot("gestures", "teach", "hail", "hail.dat", "--library", "l.db")
    events = [json.loads(line) for line in fewshot("gestures", "run", "hail.dat", "--library", "l.db").splitlines()]
    assert [event["name"] for event in events] == ["hail"] * 4
    assert events[0].keys() == {"name", "confidence", "time", "duration", "position"}
    assert fewshot("gestures", "list", "--library", "l.db") == "1\thail\t4 examples\n"
    fewshot("gestures", "forget", "hail", "--library", "l.db")
    assert fewshot("gestures", "list", "--library", "l.db") == ""


def test_scenes_from_a_labelled_file_to_a_labelled_file(fewshot, tmp_path):
    rooms = {"taught": furnished_room(1), "new": furnished_room(3)}
    for name, room in rooms.items():
        x, y, z = room.cloud()[..., :3].reshape(-1, 3).T
        write_ply(
            tmp_path / f"{name}.ply",
            with_fields(x=x, y=y, z=z, label=np.where(room.things.ravel() == "sofa", 6, 1).astype(np.uint8)),
        )
    fewshot("scenes", "teach", "sofa", "taught.ply", "--label", 9, *LEVEL, fails="selects no point")
    fewshot("scenes", "teach", "$ofa_$", "taught.ply", "--label", 6, *LEVEL)
    fewshot("scenes", "run", "new.ply", "--out", "new.ply", *LEVEL, fails="would be overwritten")
    summary = json.loads(fewshot("scenes", "run", "new.ply", "--out", "out.ply", "--picture", "out.png", *LEVEL))
    labels = PlyData.read(tmp_path / "out.ply")["vertex"]["label"]
    assert summary == {"name": "$ofa_$", "label": 1, "points": labels.sum()}
    assert (labels == (rooms["new"].things.ravel() == "sofa")).mean() > 0.95
    assert Image.open(tmp_path / "out.png").size == (800, 600)


def test_ready_made_gestures_in_a_real_log_need_no_library(fewshot, data, tmp_path):
    printed = fewshot("gestures", "run", data / "radar/csv/mhomeges-push.csv", "--library", "new.db")
    assert {json.loads(line)["name"] for line in printed.splitlines()} == {"push"}
    assert not (tmp_path / "new.db").exists()


def test_the_core_needs_neither_torch_nor_ros():
    program = (
        "import sys; sys.modules.update(torch=None, rclpy=None); import fewshot_core.cli.main;"
        "print(len(fewshot_core.GestureRecognizer(builtin=True).classes), fewshot_core.Segmenter().classes)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "10 []\n"
