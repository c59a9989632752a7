"""Past a limit comes a refusal that names it. The caps end a process that starts the work."""

import bz2
import json
import os
import resource
import struct
import subprocess
import sys

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.reader import zstd
from rosbags.typesys import Stores, get_typestore

from fewshot_core import GestureRecognizer, Segmenter
from fewshot_core.errors import InputError
from fewshot_core.geometry.mount import read_mount
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.library.store import Library, default_library
from fewshot_core.radar.frame_budget import FrameBudget
from fewshot_core.simulate.room import furnished_room

MEMORY = 2_000_000_000  # bytes
CPU_SECONDS = 60
PLY = "ply\nformat {} 1.0\nelement vertex {}\n"
PLY += "property float x\nproperty float y\nproperty float z\nend_header\n"
PCD = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 {}\n"
PCD += "WIDTH 1\nHEIGHT 1\nPOINTS {}\nDATA {}\n"
FILES = {
    "many.ply": (PLY.format("ascii", 10**10).encode(), "limit is 20,000,000"),
    "many.pcd": (PCD.format(1, 10**9, "binary").encode(), "limit is 20,000,000"),
    "wide.pcd": (PCD.format(10**9, 1, "binary").encode(), "limit is 10,000"),
    "bomb.pcd": (
        PCD.format(1, 1, "binary_compressed").encode() + struct.pack("<II", 9, 2**32 - 1),
        "limit is 2,000,000,000",
    ),
}


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        preexec_fn=cap,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_claims_too_much(tmp_path, name):
    content, cause = FILES[name]
    (tmp_path / name).write_bytes(content)
    program = "import pathlib, sys; from fewshot_core.io.files import read_points;"
    program += "read_points(pathlib.Path(sys.argv[1]))"
    assert cause in capped("-c", program, tmp_path / name).stderr


@pytest.mark.parametrize("kind", ["mcap chunk", "sqlite3 message", "ROS 1 chunk"])
def test_a_small_bag_that_unpacks_to_ten_gigabytes(tmp_path, monkeypatch, kind):
    bomb, path = zstd.compress(bytes(10**7)) * 1000, tmp_path / "bomb"
    if kind == "ROS 1 chunk":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.set_compression(writer.CompressionFormat.BZ2)
        writer.compressor = lambda _: bz2.compress(bytes(10**7)) * 1000
    else:
        monkeypatch.setattr(zstd, "compress", lambda _: bomb)
        storage, mode = ("MCAP", "STORAGE") if kind == "mcap chunk" else ("SQLITE3", "MESSAGE")
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        types = get_typestore(Stores.ROS2_HUMBLE)
        writer.write(
            writer.add_connection("/points", "sensor_msgs/msg/PointCloud2", typestore=types),
            1,
            b"cloud",
        )
    program = """
import pathlib, re, sys
from fewshot_core.io import bags, limits
limits.MAX_BYTES = 100_000_000  # far below the cap of this test
try:
    bags.Bag(pathlib.Path(sys.argv[1])).first("/points")
finally:
    print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
"""
    said = capped("-c", program, path)
    assert "the limit of 100,000,000 bytes" in said.stderr
    assert int(said.stdout) < 500_000


def test_a_cloud_in_millimetres_is_too_wide_and_one_stray_point_is_not(tmp_path):
    room = furnished_room(1, scale=3)
    xyz = room.cloud()[..., :3].reshape(-1, 3)
    Segmenter(library=default_library()).teach("sofa", xyz[::9], room.things.ravel()[::9] == "sofa")
    write_points(tmp_path / "mm.ply", cloud_fields(abs(xyz) * 1000))
    write_points(tmp_path / "stray.ply", cloud_fields(np.r_[xyz, [[1e4, 0, 1]]]))
    refused, labelled = (
        capped("-m", "fewshot_core", "scenes", "run", path, "--picture", path.with_suffix(".png"))
        for path in (tmp_path / "mm.ply", tmp_path / "stray.ply")
    )
    assert "probably in millimetres" in refused.stderr
    assert json.loads(labelled.stdout)["points"] == pytest.approx(
        (room.things == "sofa").sum(), rel=0.3
    )


def test_arrays_and_names_that_are_too_large():
    program = """
import numpy as np, fewshot_core as core
gestures, segmenter, clip = core.GestureRecognizer(), core.Segmenter(), np.ones((9, 5))
for attempt in [
    lambda: segmenter.segment(np.broadcast_to(np.float32(1), (10**9, 6))),
    lambda: gestures.rank(np.broadcast_to(1.0, (10**9, 5))),
    lambda: gestures.teach("slow", clip + np.outer(range(9), [0, 0, 0, 0, 1e6])),
    lambda: gestures.teach("x" * 10**8, clip),
    lambda: gestures.teach("many", *[clip] * 201),
    lambda: [gestures.teach(str(number), clip) for number in range(201)],
]:
    try:
        attempt()
    except core.FewshotError as error:
        print(error)
"""
    causes = [
        "limit is 20,000,000",
        "up to 1000000",
        "limit is 15",
        "1 to 100",
        "200 examples",
        "200 classes",
    ]
    said = capped("-c", program)
    assert [
        cause in line for cause, line in zip(causes, said.stdout.splitlines(), strict=False)
    ] == [True] * 6, said


def test_a_large_settings_file_is_refused_for_its_size(tmp_path):
    (tmp_path / "mount.yaml").write_text("height: 1\n" + "# a comment\n" * 100_000)
    with pytest.raises(InputError, match="is over 1,000,000 bytes"):
        read_mount(tmp_path / "mount.yaml")


def test_what_is_just_past_a_limit_does_not_read_as_the_limit():
    with pytest.raises(InputError, match=r"lasts 15\.2 s; the limit is 15\."):
        GestureRecognizer().teach("slow", [[1, 0, 1, 1, 0], [1, 0, 1, 1, 15.2]])
    with pytest.raises(InputError, match=r"lasts 15\.04 s; the limit is 15\."):
        GestureRecognizer(sensor="depth").teach("slow", [(0, np.ones((9, 3))), (15.04, None)])
    with pytest.raises(InputError, match=r"takes 256\.3 MB; the limit is 256\."):
        Library("scenes").add("hall", [{"values": np.broadcast_to(np.uint8(0), 256_300_000)}])
    assert "100.2 ms of its 100.0 ms" in str(FrameBudget(500, 921_600, 0.1002, 0.1))
