import numpy as np
import pytest
from support.sensor_files import camera_info, cloud_message, image, make, write_ros2_bag

from fewshot_core import Segmenter
from fewshot_core.errors import InputError
from fewshot_core.geometry.depth import Camera
from fewshot_core.io.fields import cloud_fields, with_fields
from fewshot_core.io.files import write_points
from fewshot_core.io.recordings import Recording
from fewshot_core.io.units import check_scale
from fewshot_core.simulate.room import furnished_room

ROOM = furnished_room(1)
XYZ = ROOM.cloud()[..., :3]
INFO = camera_info(320, 240, 270, 159.5, 119.5)
UNITS = [("mm", 1000, "millimetres"), ("cm", 100, "centimetres")]


def box_of_points(count, *size):
    return np.random.default_rng(0).uniform(0, size, (count, 3))


@pytest.mark.parametrize(("unit", "factor", "name"), UNITS)
@pytest.mark.parametrize("source", ["file", "cloud", "depth"])
def test_another_unit_is_named_and_can_be_given(tmp_path, source, unit, factor, name):
    path = tmp_path / "bag"
    if source == "file":
        path = tmp_path / "room.ply"
        write_points(path, cloud_fields(XYZ * factor))
    elif source == "cloud":
        write_ros2_bag(path, [("/points", cloud_message(XYZ * factor))])
    else:
        depth = image((ROOM.depth * factor).astype("f4"), "32FC1")
        write_ros2_bag(path, [("/camera_info", INFO), ("/depth", depth)])

    with pytest.raises(InputError, match=f"probably in {name}.*--unit {unit}"):
        Recording(path).view()
    z = Recording(path, unit=unit).view().cloud[..., 2]
    expected = ROOM.depth if source == "depth" else XYZ[..., 2]
    is_return = np.isfinite(z.ravel())
    np.testing.assert_allclose(z.ravel()[is_return], expected.ravel()[is_return], atol=1e-5)
    assert is_return.mean() > 0.8


def test_whole_millimetres_in_integer_fields(tmp_path):
    column = np.array([1500, -20], np.int16)
    write_points(tmp_path / "a.pcd", with_fields(x=column, y=column, z=column, label=column))
    view = Recording(tmp_path / "a.pcd", unit="mm").view()
    np.testing.assert_allclose(view.cloud[:, 0], [1.5, -0.02])
    assert view.fields["label"].tolist() == [1500, -20]


@pytest.mark.parametrize(("unit", "metres"), [("", 1.0), ("mm", 4.0)])
def test_a_realsense_bags_own_depth_unit_holds_unless_one_is_given(tmp_path, unit, metres):
    sensor = "/device_0/sensor_0"
    messages = [
        (f"{sensor}/option/Depth Units/value", make("std_msgs/Float32", data=0.00025)),
        (f"{sensor}/Depth_0/info/camera_info", INFO),
        (f"{sensor}/Depth_0/image/data", image(np.full((240, 320), 4000, "u2"), "mono16")),
    ]
    view = Recording(write_ros2_bag(tmp_path / "bag", messages), unit=unit).view()
    np.testing.assert_allclose(view.cloud[..., 2], metres, rtol=1e-6)


@pytest.mark.parametrize(("unit", "cause"), [("mm", "only 0.00"), ("yards", "not known")])
def test_a_wrong_unit_is_refused(tmp_path, unit, cause):
    write_points(tmp_path / "room.ply", cloud_fields(XYZ))
    with pytest.raises(InputError, match=cause):
        Recording(tmp_path / "room.ply", unit=unit).view()


@pytest.mark.parametrize(
    "cloud",
    [
        np.r_[XYZ.reshape(-1, 3), [[1e4, 0, 1]] * 50],
        box_of_points(20_000, 400, 300, 15),  # a street map
        box_of_points(20_000, 300, 300, 100) + np.array([5e5, 5.4e6, 300]),  # a hill, in UTM
        box_of_points(5000, 80, 60, 30).repeat(4, 0) + box_of_points(20_000, 0.02, 0.02, 0.02),
        np.full((100, 100, 3), np.nan),
        Camera(50, 50, 49.5, 49.5).unproject(np.geomspace([1000] * 100, 2, 100)),  # a road, and sky
    ],
)
def test_large_places_in_metres_pass(cloud):
    check_scale(cloud, strict=True)


def test_a_sparse_map_of_a_building_needs_its_unit_stated(tmp_path):
    write_points(tmp_path / "map.ply", cloud_fields(box_of_points(20_000, 80, 60, 30)))
    with pytest.raises(InputError, match="--unit m to label it"):
        Recording(tmp_path / "map.ply").view()
    assert Recording(tmp_path / "map.ply", unit="m").view().cloud.shape == (20_000, 3)


@pytest.mark.parametrize(("unit", "factor", "name"), UNITS)
def test_python_stores_no_example_in_another_unit(unit, factor, name):
    segmenter = Segmenter()
    with pytest.raises(InputError, match=f"{name}.*divide x, y and z by {factor}"):
        segmenter.teach("sofa", XYZ * factor, ROOM.things == "sofa")
    assert segmenter.classes == []


def test_real_views_pass_in_metres_only(data):
    paths = [*data.glob("sensors/p*/*"), *data.glob("sensors/bags/[lor]*")]
    for path in paths:
        cloud = Recording(path).view().cloud[..., :3]
        if "isprs" in path.name:
            continue
        for factor in (100, 1000):
            for form in (cloud, cloud.reshape(-1, 3)):
                with pytest.raises(InputError, match="probably in"):
                    check_scale(form * factor, strict=True)
    assert len(paths) == 18
