import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_core.errors import InputError
from fewshot_core.io.bag_writer import new_bag
from fewshot_core.io.fields import cloud_fields
from fewshot_core.io.files import write_points
from fewshot_core.io.recordings import Recording


@pytest.mark.parametrize(
    ("name", "shape", "returns"),
    [
        ("pcd/mosd_learn34.pcd", (480, 640, 6), 178_012),
        ("pcd/table_mug_stereo.pcd", (480, 640, 6), 209_280),
        ("pcd/vlp16_0.pcd", (14_673, 4), 14_673),
        ("pcd/isprs_samp24.pcd", (7492, 3), 7492),
        ("ply/lidar_scan.ply", (69_792, 4), 69_792 - 5107),
        ("bags/ouster_os1_mcap", (64, 2048, 4), 131_072 - 85_356),
        ("bags/realsense_d435.bag", (480, 640, 6), 286_520),
        ("bags/lidar32_sqlite3", (64_000, 4), 64_000 - 4578),
    ],
)
def test_real_files(data, name, shape, returns):
    cloud = Recording(data / "sensors" / name).view().cloud
    assert (cloud.shape, np.isfinite(cloud[..., 0]).sum()) == (shape, returns)


def test_a_real_colour(data):
    cloud = Recording(data / "sensors/pcd/mosd_learn34.pcd").view().cloud
    assert (cloud[240, 320, 3:] * 255).round().tolist() == [163, 163, 136]


def test_a_bag_without_clouds_says_what_it_holds(data):
    with pytest.raises(InputError, match=r"no PointCloud2.*/velodyne_packets"):
        Recording(data / "sensors/bags/vlp16_packets")


PCD = "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
PCD += "WIDTH 2\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA ascii\n1 2 3\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.ply", "ply\nformat"), ("a.pcd", PCD), ("a.pcd", ""), ("a.xyz", "1 2 3"), ("a.mcap", "?")],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        Recording(tmp_path / name).view()


PLY = (
    "ply\nformat ascii 1.0\nelement vertex 2\n"
    + "".join(f"property float {axis}\n" for axis in "xyz")
    + "end_header\n1 2 3\n"
)


@pytest.mark.parametrize(("name", "content"), [("a.PCD", PCD), ("a.ply", PLY)])
@pytest.mark.parametrize(
    ("old", "new"), [("\n", " \r\n"), ("\n", "\n \n"), (" ", "\t"), (" ", "   ")]
)
def test_text_files_read_alike_however_they_are_spaced(tmp_path, name, content, old, new):
    (tmp_path / name).write_bytes(f"{content}4 5 6\n".replace(old, new).encode())
    assert Recording(tmp_path / name).view().cloud.tolist() == [[1, 2, 3], [4, 5, 6]]


def written(path, cloud):
    points = cloud_fields(cloud, label=np.ones(cloud.shape[:-1], np.uint16))
    if path.suffix in (".ply", ".pcd"):
        write_points(path, points)
    else:
        with new_bag(path) as bag:
            bag.add_cloud("/points", 5.0, "lidar", points)
    return path


@settings(max_examples=40)
@given(
    st.sampled_from(["a.ply", "a.pcd", "a.mcap", "a"]),
    st.integers(2, 5),
    st.integers(1, 5),
    st.sampled_from(["f4", "f8"]),
    st.randoms(),
)
def test_what_is_written_reads_back(tmp_path_factory, name, height, width, kind, random):
    rng = np.random.default_rng(random.getrandbits(32))
    cloud = np.dstack(
        [rng.normal(0, 5, (height, width, 3)), rng.integers(256, size=(height, width, 3)) / 255]
    ).astype(kind)
    cloud[0, 0, :3] = np.nan
    view = Recording(written(tmp_path_factory.mktemp("w") / name, cloud)).view()
    np.testing.assert_allclose(
        view.cloud, cloud.reshape(-1, 6) if name == "a.ply" else cloud, rtol=1e-7
    )
    assert (view.fields["label"] == 1).all()


@settings(max_examples=150)
@given(
    st.sampled_from(["a.ply", "a.pcd", "a.mcap"]),
    st.lists(
        st.tuples(st.floats(0, 1), st.binary(max_size=4) | st.just(b"9999999999")), max_size=3
    ),
    st.floats(0.3, 2),
)
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, name, changes, kept):
    path = written(tmp_path_factory.mktemp("m") / name, np.ones((2, 3, 6), np.float32))
    content = bytearray(path.read_bytes())
    for where, replacement in changes:
        content[int(where * len(content)) : int(where * len(content)) + 1] = replacement
    path.write_bytes(content[: int(kept * len(content))])
    try:
        assert Recording(path).view().cloud.shape[-1] in (3, 6)
    except InputError as error:
        assert not re.search(r"\n|Error|object at|Traceback", str(error))
