"""LiDAR scans, on a street that is laid out by hand and scanned with 32 rings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewshot_core import Segmenter
from fewshot_core.io.fields import with_fields
from fewshot_core.io.views import view_of_points
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.examples import check_example
from fewshot_core.scenes.lidar.card import ScanCard
from fewshot_core.scenes.lidar.ground import local_heights
from fewshot_core.scenes.lidar.pyramid import build_pyramid
from fewshot_core.simulate import figures
from fewshot_core.simulate.lidar import fixtures, things
from fewshot_core.simulate.lidar.ground import ROAD, level_ground
from fewshot_core.simulate.lidar.places import Place
from fewshot_core.simulate.lidar.scanning import scan_place
from fewshot_core.simulate.lidar.sensors import rays_of
from fewshot_core.simulate.room import furnished_room

CARS = [(6, 4), (11.5, 4), (-8, -4)]
SMALL_CAR = 34  # seeds
VAN = 26
SPOTS = {"car": CARS[0], "person": (3, -5), "pole": (-4, 5)}


def street(seed, pattern="32 wide rings"):
    rng = np.random.default_rng(seed)
    place = Place(level_ground(ROAD, rng), eye=(0, 0, 1.7))
    for spot in CARS:
        place.build(things.car(rng), *spot, yaw=0)
    place.build(figures.person(rng), *SPOTS["person"], yaw=1)
    place.build(fixtures.lamp_post(rng), *SPOTS["pole"], yaw=0)
    place.build(fixtures.building(rng, 30, 8), 0, 13, yaw=0)
    return scan_place(place, rays_of(pattern, rng, columns=900), 30, rng)


def painted(scan, middle):
    """With a bright stripe along the road, and its mask."""
    is_paint = scan.mask("road") & (abs(scan.cloud[:, 1] - middle) < 0.8)
    cloud = scan.cloud.copy()
    cloud[is_paint, 3] *= 3
    return cloud, is_paint


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def nearest(scan, name, spot):
    points = np.flatnonzero(scan.mask(name))
    return points[np.linalg.norm(scan.cloud[points, :3] - [*spot, 0.9], axis=1).argmin()]


TAUGHT = street(0)
SHOWN = street(1)


@pytest.fixture(scope="module")
def segmenter():
    taught = Segmenter(threads=1, sensor="lidar")
    for name in ("car", "road", "building"):
        taught.teach(name, TAUGHT.cloud, TAUGHT.mask(name))
    return taught


@pytest.mark.parametrize("pattern", ["16 rings", "64 rings", "dome"])
@pytest.mark.parametrize("columns", [3, 4], ids=["shape", "intensity"])
def test_classes_are_found_with_other_sensors(segmenter, pattern, columns):
    scan = street(1, pattern)
    labels = segmenter.segment(scan.cloud[:, :columns]).labels
    for label, name in enumerate(segmenter.classes, 1):
        assert iou(labels == label, scan.mask(name)) > 0.7, name


def test_a_lesson_in_a_room_does_not_label_a_street():
    room = furnished_room(0)
    segmenter = Segmenter(threads=1, sensor="lidar")
    for name in ("chair", "table", "sofa"):
        segmenter.teach(name, room.cloud(), room.things == name)
    assert np.mean(segmenter.segment(SHOWN.cloud).labels > 0) < 0.01
    assert iou(segmenter.segment(room.cloud()).labels == 3, room.things == "sofa") > 0.7


def test_each_car_gets_a_box_and_surfaces_get_none(segmenter):
    found = segmenter.segment(SHOWN.cloud)
    assert {one.name for one in found.objects} == {"car"}
    for number, one in enumerate(found.objects[: len(CARS)], 1):
        assert np.linalg.norm(CARS - one.position[:2], axis=1).min() < 1.2
        car = np.bincount(SHOWN.things[one.members].clip(0)).argmax()
        assert iou(found.instances == number, SHOWN.things == car) > 0.75


@pytest.mark.parametrize("pattern", ["16 rings", "64 wide rings"])
def test_one_click_takes_a_whole_thing_or_surface(segmenter, pattern):
    scan = street(2, pattern)
    for name, spot in (SPOTS | {"building": (0, 9), "road": (9, 0)}).items():
        clicked = nearest(scan, name, spot)
        truth = scan.mask(name) & (scan.things == scan.things[clicked])
        mask = segmenter.cut_out(scan.cloud, scan.cloud[clicked, :3], eye=scan.eye).mask
        assert iou(mask, truth) > 0.65, name


def test_a_truck_is_one_object():
    def with_two_trucks(seed):
        rng = np.random.default_rng(seed)
        place = Place(level_ground(ROAD, rng), eye=(0, 0, 1.7))
        for spot in [(9, 4), (-12, -5)]:
            place.build(things.truck(rng), *spot, yaw=0)
        place.build(fixtures.building(rng, 30, 8), 0, 13, yaw=0)
        return scan_place(place, rays_of("32 wide rings", rng, columns=900), 30, rng)

    taught, *shown = map(with_two_trucks, range(5))
    segmenter = Segmenter(threads=1, sensor="lidar")
    segmenter.teach("truck", taught.cloud, taught.mask("truck"))
    assert [len(segmenter.segment(scan.cloud).objects) for scan in shown] == [2] * len(shown)


def test_a_click_on_one_car_finds_the_others():
    segmenter = Segmenter(threads=1, sensor="lidar")
    segmenter.teach_click("car", TAUGHT.cloud, TAUGHT.cloud[nearest(TAUGHT, "car", CARS[0]), :3])
    assert iou(segmenter.segment(SHOWN.cloud).labels > 0, SHOWN.mask("car")) > 0.75


def test_a_particular_object_is_told_from_others_of_its_kind_by_its_size():
    def yard(pattern, cars):
        rng = np.random.default_rng(0)
        place = Place(level_ground(ROAD, rng), eye=(0, 0, 1.7))
        for make, spot in cars.items():
            place.build(things.car(np.random.default_rng(make)), *spot, yaw=0)
        return scan_place(place, rays_of(pattern, rng, columns=900), 30, rng)

    taught = yard("32 wide rings", {SMALL_CAR: (6, 4)})
    shown = yard("64 wide rings", {SMALL_CAR: (-6, 4.5), VAN: (8, -5)})
    mine = shown.mask("car") & (shown.cloud[:, 0] < 0)
    segmenter = Segmenter(threads=1, sensor="lidar")
    segmenter.teach("any", taught.cloud, taught.mask("car"))
    assert iou(segmenter.segment(shown.cloud).labels > 0, shown.mask("car")) > 0.75
    segmenter.forget("any")
    segmenter.teach("mine", taught.cloud, taught.mask("car"), this_one=True)
    assert iou(segmenter.segment(shown.cloud).labels > 0, mine) > 0.75


def test_intensity_tells_paint_from_asphalt_on_any_scale_and_after_a_restart(tmp_path):
    Segmenter(library=tmp_path / "library.db").teach("paint", *painted(street(6), 1))
    segmenter = Segmenter(library=tmp_path / "library.db")
    (example,) = segmenter.library.examples_of("paint")
    check_example(example)
    cloud, is_paint = painted(street(7), -1.5)
    for scale in (0.3, 4000):
        labels = segmenter.segment(cloud * np.float32([1, 1, 1, scale])).labels
        assert iou(labels > 0, is_paint) > 0.7


def test_paint_is_found_with_other_sensors_curves_of_intensity():
    segmenter = Segmenter(threads=1, sensor="lidar")
    overlaps = []
    for seed in range(0, 24, 2):
        segmenter.teach("paint", *painted(street(seed), 1))
        cloud, is_paint = painted(street(seed + 1), -1.5)
        overlaps.append(iou(segmenter.segment(cloud).labels > 0, is_paint))
        segmenter.forget("paint")
    assert np.mean(overlaps) > 0.55  # some of these sensors are too noisy to show much


def test_labels_hold_on_a_slope_on_another_storey_and_in_map_coordinates(segmenter):
    expected = segmenter.segment(SHOWN.cloud).labels
    moved = SHOWN.cloud.astype(float)
    moved[:, 2] += 0.08 * moved[:, 0] + 3
    moved[:, :2] += [450_000, 5_400_000]
    found = segmenter.segment(moved)
    assert np.mean(found.labels == expected) > 0.9
    assert np.linalg.norm(found.objects[0].position[:2] - [450_000, 5_400_000]) < 15


def test_heights_follow_a_ramp_under_a_box():
    x, y = np.mgrid[:20:0.2, :20:0.2].reshape(2, -1)
    lift = 1.5 * ((abs(x - 10) < 1.5) & (abs(y - 10) < 1.5))
    heights = local_heights(np.stack([x, y, 0.1 * x + lift]))[0]
    np.testing.assert_allclose(heights, lift, atol=0.4)


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_a_correction_removes_a_false_detection(seed):
    taught, shown = street(seed), street(seed + 1)
    segmenter = Segmenter(threads=1, sensor="lidar")
    segmenter.teach("asphalt", taught.cloud, taught.mask("road"))
    cloud, is_paint = painted(shown, -1.5)
    assert segmenter.segment(cloud).labels[is_paint].mean() > 0.8
    segmenter.teach_not("asphalt", cloud, is_paint)
    assert iou(segmenter.segment(cloud).labels > 0, shown.mask("road") & ~is_paint) > 0.8
    assert segmenter.segment(cloud).labels[is_paint].mean() < 0.2


def test_a_stream_remembers_the_last_scan(segmenter):
    noisy = SHOWN.cloud + np.random.default_rng(0).normal(0, 0.03, SHOWN.cloud.shape)
    first = segmenter.push(0.0, SHOWN.cloud).confidence
    smoothed = segmenter.push(0.1, noisy).confidence
    assert abs(smoothed - first).mean() < abs(segmenter.segment(noisy).confidence - first).mean()


@pytest.mark.parametrize(("first", "second"), [("camera", "lidar"), ("lidar", "camera")])
def test_a_class_crosses_between_sensors_through_the_library(tmp_path, first, second):
    room = furnished_room(0)
    floor = (room.cloud()[::3, ::3, :3], room.things[::3, ::3] == "floor")
    taught = floor if first == "camera" else (TAUGHT.cloud, TAUGHT.mask("road"))
    cloud, truth = floor if second == "camera" else (SHOWN.cloud, SHOWN.mask("road"))
    Segmenter(library=tmp_path / "library.db", sensor=first).teach("ground", *taught)
    other = Segmenter(library=tmp_path / "library.db")
    assert other.classes == ["ground"]
    assert iou(other.segment(cloud).labels > 0, truth) > 0.6
    assert other.sensor == second


def test_a_drivers_fields_give_the_intensity():
    xyz = dict(zip("xyz", SHOWN.cloud[:, :3].T, strict=False))
    signal = (SHOWN.cloud[:, 3] * 3000).astype(np.float32)
    calibrated = (SHOWN.cloud[:, 3] * 255).astype(np.uint16)
    ouster = view_of_points(0, "", with_fields(**xyz, intensity=signal, reflectivity=calibrated))
    np.testing.assert_allclose(ouster.cloud, SHOWN.cloud, atol=0.005)
    assert view_of_points(0, "", with_fields(**xyz, intensity=0 * signal)).cloud.shape[1] == 3


@settings(max_examples=15)
@given(st.integers(1, 300), st.sampled_from([0, 0.1, 30]), st.sampled_from([0, -9, np.nan, np.inf]))
def test_odd_scans_get_finite_answers(segmenter, count, extent, odd_intensity):
    cloud = 1 + np.random.default_rng(count).random((count, 4)) * [extent, extent, 1, 1]
    cloud[::3, 3] = odd_intensity
    cloud[1::7, :3] = np.nan
    found = segmenter.segment(cloud)
    assert np.isfinite(found.confidence).all()
    assert not found.labels[1::7].any()


def test_a_huge_map_gets_larger_cells_and_fits_the_networks_profile():
    points = np.random.default_rng(0).random((110_000, 3)) * [300, 300, 1]
    profile = ModelFolder(ScanCard).card.networks["scan"]
    for cloud in (points, points[:1]):
        for name, array in build_pyramid(cloud).network_inputs().items():
            smallest, _, largest = np.array(profile[name])
            assert ((smallest <= array.shape) & (array.shape <= largest)).all(), name
