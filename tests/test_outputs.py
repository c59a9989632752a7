"""What commands write: nothing over an existing file, and nothing rounded."""

import json

import numpy as np
import pytest
from PIL import Image
from support.radar import CALIBRATION, capture, made
from typer.testing import CliRunner

from fewshot_core import Segmenter
from fewshot_core.cli.main import app
from fewshot_core.errors import InputError
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.io.recordings import Recording
from fewshot_core.library.store import default_library
from fewshot_core.paths import check_new
from fewshot_core.simulate.room import furnished_room

LEVEL = f"--mount {CALIBRATION / 'level-mount.yaml'}"
UTM = np.array([512_345.678, 5_412_345.678, 0])
ROOM = furnished_room(1)
XYZ = ROOM.cloud()[::3, ::3, :3].astype(np.float64)
SOFA = ROOM.things[::3, ::3] == "sofa"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_points(tmp_path / "room.pcd", cloud_fields(XYZ, label=SOFA.astype(np.uint8)))


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "command",
    [
        "scenes run room.pcd --out mine.ply",
        "scenes run room.pcd --out mine.mcap",
        "scenes run room.pcd --events mine.csv",
        "scenes run room.pcd --picture mine.png",
        "scenes teach sofa room.pcd --picture mine.png",
        "scenes export mine.db",
        "gestures run hail.dat --events mine.jsonl",
        "gestures run hail.dat --picture mine.gif",
        "gestures export mine.db",
        "library backup mine.db",
        "radar decode hail.dat --out mine.csv",
        "calibrate room.pcd --out mine.yaml",
    ],
)
def test_no_command_overwrites_a_file(tmp_path, command):
    (tmp_path / "hail.dat").write_bytes(capture(made("hail", 1)))
    default_library().parent.mkdir(parents=True)
    default_library().touch()
    mine = tmp_path / command.split()[-1]
    mine.write_text("my work")
    with pytest.raises(InputError, match="exists already"):
        run(command)
    assert mine.read_text() == "my work"


def test_a_link_to_nowhere_and_one_name_twice_are_refused(tmp_path):
    (tmp_path / "link.ply").symlink_to(tmp_path / "elsewhere.ply")
    with pytest.raises(InputError, match="exists already"):
        check_new(tmp_path / "link.ply")
    with pytest.raises(InputError, match="two outputs"):
        check_new(tmp_path / "a.csv", None, tmp_path / "a.csv")


def test_a_refused_run_leaves_nothing_in_the_way_of_the_next(tmp_path):
    write_points(tmp_path / "mm.ply", cloud_fields(XYZ * 1000))
    command = f"scenes run mm.ply --out a.mcap --events a.csv --picture a.png {LEVEL}"
    with pytest.raises(InputError, match="--unit mm"):
        run(command)
    assert run(f"{command} --unit mm").exit_code == 0
    np.testing.assert_allclose(
        Recording(tmp_path / "a.mcap").view().cloud[..., :3], XYZ.reshape(-1, 3), atol=1e-5
    )


def test_map_coordinates_keep_their_precision(tmp_path):
    Segmenter(library=default_library()).teach("sofa", XYZ + UTM, SOFA)
    write_points(tmp_path / "map.pcd", cloud_fields(XYZ + UTM))
    run(f"scenes run room.pcd --events near.jsonl --out near.mcap {LEVEL}")
    run(f"scenes run map.pcd --events far.jsonl --out far.mcap {LEVEL}")
    run(f"scenes run map.pcd --out far.ply {LEVEL}")

    near = Recording(tmp_path / "near.mcap").view()
    assert near.cloud.dtype == np.float32  # which rviz2 draws
    for name in ("far.mcap", "far.ply"):
        far = Recording(tmp_path / name).view()
        np.testing.assert_array_equal(far.cloud[..., :3].reshape(XYZ.shape), XYZ + UTM)
        assert np.mean(far.fields["label"].ravel() == SOFA.ravel()) > 0.95
    near_sofa, far_sofa = (
        json.loads((tmp_path / name).read_text().splitlines()[0])
        for name in ("near.jsonl", "far.jsonl")
    )
    np.testing.assert_allclose(far_sofa["position"] - UTM, near_sofa["position"], atol=0.1)


@pytest.mark.parametrize("cloud", [XYZ, XYZ.reshape(-1, 3)])
def test_a_picture_shows_the_scene_before_anything_is_taught(tmp_path, cloud):
    write_points(tmp_path / "plain.pcd", cloud_fields(cloud))
    run("scenes run plain.pcd --picture first.png")
    middle = np.asarray(Image.open(tmp_path / "first.png").convert("L"))[150:450, 200:600]
    assert len(np.unique(middle)) > 30
