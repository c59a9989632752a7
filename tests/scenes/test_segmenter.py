import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fewshot_core import Segmenter
from fewshot_core.errors import InputError, ModelError
from fewshot_core.scenes.camera import encoders
from fewshot_core.simulate.room import FURNITURE, furnished_room

ROOM, NAMES = furnished_room(3), [*FURNITURE, "floor"]
CLOUD = ROOM.cloud()
FORMS = {"organised": CLOUD, "xyzrgb": CLOUD.reshape(-1, 6), "xyz": CLOUD.reshape(-1, 6)[:, :3]}
SMALL = CLOUD[::3, ::3].reshape(-1, 6)


@pytest.fixture(scope="module")
def taught():
    segmenter = Segmenter()
    for room in map(furnished_room, (1, 2)):
        for name in NAMES:
            segmenter.teach(name, room.cloud(), room.things == name)
    return segmenter


def ious(labels, things=ROOM.things):
    pairs = [
        (labels.ravel() == label, things.ravel() == name) for label, name in enumerate(NAMES, 1)
    ]
    return np.array([(marked & truth).sum() / (marked | truth).sum() for marked, truth in pairs])


@pytest.mark.parametrize("form", FORMS)
def test_classes_taught_on_a_camera_are_found_in_another_room_by_any_sensor(taught, form):
    found = taught.segment(FORMS[form])
    assert found.labels.shape == found.confidence.shape == FORMS[form].shape[:-1]
    assert taught.classes == NAMES
    assert ious(found.labels).min() > 0.55
    assert found.confidence[found.labels > 0].mean() > 0.6


def test_a_room_without_them_stays_unmarked(taught):
    assert (
        np.isin(taught.segment(furnished_room(4, furniture=()).cloud()).labels, [1, 2, 3]).mean()
        < 0.02
    )


def test_labels_follow_their_points_and_missing_returns_are_background(taught):
    order = np.random.default_rng(0).permutation(len(SMALL))
    gaps = [[np.nan] * 6, [0] * 6, [np.inf] * 6]
    shuffled = taught.segment(np.r_[SMALL[order], gaps])
    assert (shuffled.labels[:-3] == taught.segment(SMALL).labels[order]).mean() > 0.99
    assert (shuffled.labels[-3:].tolist(), shuffled.confidence[-3:].tolist()) == ([0] * 3, [0] * 3)


def test_map_coordinates_and_a_stray_point_change_little(taught):
    far = np.r_[SMALL, [[1e4, 0, 0, 0, 0, 0]]] + [5.4e6, 5e5, 0, 0, 0, 0]
    assert (taught.segment(far).labels[:-1] == taught.segment(SMALL).labels).mean() > 0.93


def test_a_hall_of_many_blocks_is_labelled_without_seams(taught):
    floor = np.random.default_rng(0).random((150_000, 3)) * [20, 20, 0.01]
    hall = np.r_[floor, SMALL[ROOM.things[::3, ::3].ravel() != "floor", :3] + [7, 10, 0]]
    assert (taught.segment(hall).labels[: len(floor)] == NAMES.index("floor") + 1).mean() > 0.97


@pytest.mark.parametrize(
    "cloud", [np.empty((0, 3)), [], np.full((48, 64, 6), np.nan), np.zeros((5, 6))], ids=range(4)
)
def test_an_empty_cloud_gives_an_empty_result(taught, cloud):
    labels = taught.segment(cloud).labels
    assert (labels.shape, labels.any()) == (np.shape(cloud)[:-1] or (0,), False)


@settings(max_examples=30)
@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 30), st.just(3)),
        elements=st.floats(-9, 9, width=32) | st.floats(width=32),
    )
)
def test_any_points_get_a_label_and_a_confidence(taught, cloud):
    found = taught.segment(cloud)
    assert found.labels.max() <= len(NAMES)
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


@pytest.mark.parametrize(
    ("cloud", "mask", "cause"),
    [
        (SMALL, np.zeros(len(SMALL), bool), "selects no point"),
        (SMALL, np.ones(7, bool), "mask must be"),
        (SMALL[:, :5], np.ones(len(SMALL), bool), "cloud must be"),
        (SMALL * [1, 1, 1, 255, 255, 255], np.ones(len(SMALL), bool), "divide by 255"),
        (SMALL * np.nan, np.ones(len(SMALL), bool), "no valid point"),
    ],
    ids=range(5),
)
def test_an_unusable_example_is_refused_and_nothing_is_stored(taught, cloud, mask, cause):
    with pytest.raises(InputError, match=cause):
        taught.teach("new", cloud, mask)
    assert taught.classes == NAMES


def test_odd_examples_are_learned_with_advice():
    segmenter = Segmenter()
    assert not segmenter.segment(SMALL).labels.any()
    assert "Only 1 points" in segmenter.teach("speck", SMALL, np.arange(len(SMALL)) == 99)[0]
    sofa = CLOUD[ROOM.things == "sofa"]
    assert "Nearly every point" in segmenter.teach("sofa", sofa, np.ones(len(sofa), bool))[0]
    assert (segmenter.segment(sofa).labels == 2).mean() > 0.8


def test_what_is_taught_survives_a_restart_and_forgetting_renumbers_the_rest(tmp_path):
    first, things = Segmenter(library=tmp_path / "l.db"), ROOM.things[::3, ::3].ravel()
    for name in ("chair", "sofa"):
        first.teach(name, SMALL, things == name)
    first.forget("chair")
    labels = Segmenter(library=tmp_path / "l.db").segment(SMALL).labels
    np.testing.assert_array_equal(labels, first.segment(SMALL).labels)
    assert (labels[things == "sofa"] == 1).mean() > 0.8


def test_without_dinov2_the_point_model_runs_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(encoders, "find_weights", lambda *_: None)
    with caplog.at_level(logging.WARNING):
        segmenter = Segmenter()
    segmenter.teach("chair", CLOUD, ROOM.things == "chair")
    assert "fewshot fetch" in caplog.text
    assert ious(segmenter.segment(CLOUD).labels)[0] > 0.6


def test_dinov2_from_a_users_folder_is_checked_by_hash(tmp_path, dinov2):
    assert Segmenter(dinov2=dinov2.parent).known.model.encoders.richest is encoders.Modality.CAMERA
    (tmp_path / "model.safetensors").write_bytes(b"something else")
    with pytest.raises(ModelError, match="hash differs"):
        Segmenter(dinov2=tmp_path)


def test_a_stream_flickers_less_and_a_removed_object_loses_its_label(taught):
    rng = np.random.default_rng(0)
    clouds = [SMALL[:, :3] + rng.normal(0, 0.015, (len(SMALL), 3)) for _ in range(10)]
    alone = np.array([taught.segment(cloud).labels for cloud in clouds])
    steadied = np.array(
        [taught.push(number / 10, cloud).labels for number, cloud in enumerate(clouds)]
    )
    assert (steadied[4:] != steadied[3:-1]).mean() < 0.8 * (alone[4:] != alone[3:-1]).mean()

    emptied = furnished_room(3, ("table", "sofa")).cloud()[::3, ::3, :3].reshape(-1, 3)
    *_, last = (taught.push(1 + number / 10, emptied).labels for number in range(9))
    assert (last == 1).sum() < 0.1 * (steadied[-1] == 1).sum()
