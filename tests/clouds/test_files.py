import numpy as np
import pytest

from fewshot_core.clouds.fields import cloud_of
from fewshot_core.clouds.recordings import read_views
from fewshot_core.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape", "returns"),
    [
        ("pcd/mosd_learn34.pcd", (480, 640, 6), 178_012),
        ("pcd/table_mug_stereo.pcd", (480, 640, 6), 209_280),
        ("pcd/vlp16_0.pcd", (14_673, 3), 14_673),
        ("pcd/isprs_samp24.pcd", (7492, 3), 7492),
        ("ply/lidar_scan.ply", (69_792, 3), 69_792 - 5107),
        ("bags/ouster_os1_mcap", (64, 2048, 3), 131_072 - 85_356),
        ("bags/lidar32_sqlite3", (64_000, 3), 64_000 - 4578),
    ],
)
def test_real_files(data, name, shape, returns):
    cloud = cloud_of(next(read_views(data / "sensors" / name))[1])
    assert (cloud.shape, np.isfinite(cloud[..., 0]).sum()) == (shape, returns)


def test_a_real_colour(data):
    cloud = cloud_of(next(read_views(data / "sensors/pcd/mosd_learn34.pcd"))[1])
    assert (cloud[240, 320, 3:] * 255).round().tolist() == [163, 163, 136]


def test_a_bag_without_clouds_says_what_it_holds(data):
    with pytest.raises(InputError, match=r"no PointCloud2.*/velodyne_packets"):
        next(read_views(data / "sensors/bags/vlp16_packets"))


PCD = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
PCD += "WIDTH 2\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA ascii\n1 2 3\n"


@pytest.mark.parametrize(
    ("name", "content"), [("a.ply", "ply\nformat"), ("a.pcd", PCD), ("a.pcd", ""), ("a.xyz", "1 2 3"), ("a.mcap", "?")]
)
def test_a_damaged_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        next(read_views(tmp_path / name))
