"""What commands write: nothing over an existing file, nothing cut, and nothing rounded."""

import json
import re
import signal
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from support.disk import disk_full_after
from support.radar import CALIBRATION, capture, made
from typer.testing import CliRunner

from fewshot_core import Segmenter
from fewshot_core.cli.events import event_file
from fewshot_core.cli.main import app
from fewshot_core.errors import FewshotError, InputError
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.io.recordings import Recording
from fewshot_core.library.store import Library, default_library
from fewshot_core.paths import check_new, new_file
from fewshot_core.radar.recordings import read_recording
from fewshot_core.settings import read_settings
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.firmware import Firmware
from fewshot_core.simulate.room import furnished_room
from fewshot_core.training.recipe import find_config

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


@pytest.mark.parametrize(
    ("command", "room"),
    [
        ("scenes run room.pcd --out new.ply", 1000),
        ("scenes run room.pcd --out new.pcd", 1000),
        ("scenes run room.pcd --out new.mcap", 50_000),
        ("scenes run room.pcd --out new", 1000),
        ("scenes run room.pcd --out new", 50_000),
        ("scenes run room.pcd --events new.csv", 10),
        ("scenes run room.pcd --picture new.png", 1000),
        ("gestures run hail.dat --picture new.gif", 1000),
        ("gestures export new.db", 1000),
        ("library backup new.db", 1000),
        ("radar decode hail.dat --out new.csv", 1000),
        ("radar decode hail.dat --out new", 1000),
        ("calibrate room.pcd --out new.yaml", 10),
    ],
)
def test_a_full_disk_is_named_and_leaves_no_cut_file(tmp_path, command, room):
    (tmp_path / "hail.dat").write_bytes(capture(made("hail", 1)[:15]))
    Library("scenes", default_library())
    before = set(tmp_path.iterdir())
    with disk_full_after(room), pytest.raises(FewshotError) as raised:
        run(command)
    said = str(raised.value).replace(f"{tmp_path}/", "")
    assert re.match(rf"(Cannot write|The library) {command.split()[-1]}\b.*(room|space)", said)
    assert set(tmp_path.iterdir()) == before


def test_a_capture_keeps_what_fitted_on_the_disk(tmp_path):
    ports = tmp_path / "ports"
    ports.mkdir()
    with EmulatedBoard(ports, 0.01, False, Firmware(strict=False, streaming=True)) as board:
        board.play(made("hail", 3))
        command = f"radar record new.dat --command-port {board.command_port}"
        with disk_full_after(3000), pytest.raises(InputError, match=r"new\.dat.*keeps the frames"):
            run(f"{command} --data-port {board.data_port}")
    assert len(read_recording(tmp_path / "new.dat")) > 1


def test_a_run_that_stops_early_keeps_its_events(tmp_path):
    with pytest.raises(KeyboardInterrupt), event_file(tmp_path / "a.jsonl", ["name"]) as write:
        write({"name": "sofa"})
        raise KeyboardInterrupt
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"name": "sofa"}


def test_so_does_one_that_is_terminated(tmp_path):
    (tmp_path / "long.dat").write_bytes(capture(made("hail", 3) * 200))
    (tmp_path / "hail.dat").write_bytes(capture(made("hail", 3)))
    run("gestures teach hail hail.dat --library my.db")
    words = "-u -m fewshot_core gestures run long.dat --library my.db --events a.jsonl"
    with subprocess.Popen([sys.executable, *words.split()], stdout=subprocess.PIPE) as process:
        first = process.stdout.readline()
        process.stdout.readline()  # by now the first is in the file's text too
        process.terminate()
        process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert (tmp_path / "a.jsonl").read_bytes().startswith(first)


def test_a_scan_model_whose_calibration_is_interrupted_is_not_written(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from fewshot_core.training.scans import recipe

    stated = read_settings(recipe.ScanRecipe, find_config("scans"), validation=None)
    stated = stated.model_copy(update={"places": {"street": 1}, "skeletons": None})
    monkeypatch.setattr(recipe, "fit_scan_network", Mock())
    monkeypatch.setattr(recipe, "export_scan_model", lambda _, __, out, *___: out.mkdir())
    monkeypatch.setattr(recipe, "write_people", Mock())
    monkeypatch.setattr(recipe, "calibrate", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        recipe.train_scans(stated, tmp_path, tmp_path / "work", tmp_path / "model", "a test")
    assert not (tmp_path / "model").exists()


def test_a_reader_that_leaves_is_not_taken_for_a_full_disk(tmp_path):
    with pytest.raises(BrokenPipeError), new_file(tmp_path / "new.mcap"):
        raise BrokenPipeError  # as printing does in `fewshot scenes run ... | head`


def test_a_full_temporary_folder_is_not_blamed_on_the_input(tmp_path):
    write_points(tmp_path / "room.ply", cloud_fields(XYZ))
    with disk_full_after(1000), pytest.raises(InputError, match="set TMPDIR"):
        Recording(tmp_path / "room.ply").view()


def test_what_a_killed_writer_left_is_cleared_by_the_next(tmp_path):
    (tmp_path / ".bag.draft/bag").mkdir(parents=True)
    (tmp_path / ".bag.draft/bag/bag.db3").write_text("cut")
    with new_file(tmp_path / "bag") as draft:
        draft.write_text("whole")
    assert [path.read_text() for path in tmp_path.glob("*bag*")] == ["whole"]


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
