import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from fewshot_core import GestureRecognizer
from fewshot_core.errors import InputError
from fewshot_core.simulate.show import GESTURES, performance


def test_new_performances_are_named(taught, rng):
    for name in GESTURES:
        names, confidences = zip(*taught.rank(performance(name, rng)), strict=True)
        assert (names[0], set(names)) == (name, set(GESTURES))
        assert 1 >= confidences[0] > confidences[1] >= confidences[2] >= 0


def test_point_order_direction_clock_and_still_clutter_do_not_matter(taught, rng):
    clip = performance("hail", rng)
    changed = np.r_[clip, [[3, 1, 0, 0, 0.3]] * 50, [[np.nan] * 5]] + [0, 0, 0, 0, 1.7e9]
    changed[:, :3] = Rotation.from_euler("z", 40, degrees=True).apply(changed[:, :3])
    assert dict(taught.rank(rng.permutation(changed))) == pytest.approx(
        dict(taught.rank(clip)), abs=0.03
    )


def test_it_starts_empty_and_writes_nothing(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    recognizer, clip = GestureRecognizer(), performance("hail", rng)
    assert (recognizer.classes, recognizer.rank(clip)) == ([], [])
    recognizer.teach("hail", clip)
    assert list(tmp_path.iterdir()) == []


def test_what_is_taught_survives_a_restart(tmp_path, rng):
    first, clip = GestureRecognizer(library=tmp_path / "l.db"), performance("hail", rng)
    for name in GESTURES:
        first.teach(name, performance(name, rng))
    first.forget("sweep")
    second = GestureRecognizer(library=tmp_path / "l.db")
    assert (second.classes, second.rank(clip)) == (["beckon", "hail"], first.rank(clip))


def test_ready_made_gestures_can_be_switched_off_or_replaced(rng):
    recognizer = GestureRecognizer(builtin=True)
    assert set(recognizer.classes) == {
        "push",
        "pull",
        "circle",
        "lift",
        "clap",
        "up",
        "down",
        "z",
        "knock",
        "yawn",
    }
    recognizer.forget("yawn")
    recognizer.teach("clap", *(performance("sweep", rng) for _ in range(3)))
    assert len(recognizer.classes) == 9
    assert recognizer.rank(performance("sweep", rng))[0][0] == "clap"
    assert GestureRecognizer(builtin=["push"]).classes == ["push"]
    with pytest.raises(InputError, match="no ready-made gesture 'wave'"):
        recognizer.switch_off("wave")


@pytest.mark.parametrize(
    ("switched_on", "wake", "is_on"), [([], "", False), (["clap"], "", True), ([], "clap", True)]
)
def test_clap_is_left_out_unless_it_is_asked_for(switched_on, wake, is_on):
    recognizer = GestureRecognizer(builtin=True, wake=wake)
    recognizer.switch_off_unreliable(*switched_on)
    assert ("clap" in recognizer.classes) == is_on
    assert len(recognizer.classes) == 9 + is_on


def test_teaching_answers_back(rng):
    recognizer = GestureRecognizer()
    assert "3 to 5 times" in recognizer.teach("hail", performance("hail", rng))[0]
    assert recognizer.teach("hail", performance("hail", rng), performance("hail", rng)) == []
    assert (
        "very like 'hail'"
        in recognizer.teach("twin", *(performance("hail", rng) for _ in range(3)))[0]
    )
    assert (
        "Example 4 of 'hail' disagrees" in recognizer.teach("hail", performance("beckon", rng))[0]
    )


@pytest.mark.parametrize(
    ("clip", "cause"),
    [
        (np.empty((0, 5)), "no motion"),
        ([[2, 0, 0, 0, t / 10] for t in range(20)], "no motion"),
        (np.ones((9, 4)), r"must be \[N, 5\]"),
        ([[2, 0, 0, np.nan, 0]] * 9, "chirp profile"),
        ([[2, 0, 0, 1, 100 * t] for t in range(9)], "timed in seconds"),
        ("wave.csv", "array of numbers"),
    ],
)
def test_an_unusable_clip_is_refused_and_nothing_is_stored(taught, rng, clip, cause):
    with pytest.raises(InputError, match=cause):
        taught.teach("new", performance("hail", rng), clip)
    assert taught.classes == list(GESTURES)


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(0, 12), st.just(4)),
        elements=st.floats(-4, 4, width=32) | st.floats(width=32),
    )
)
def test_rank_never_rejects(taught, points):
    points[:1, 3] = 0.5
    ranked = taught.rank(np.c_[points, np.arange(len(points)) / 7])
    assert len(ranked) == 3
    assert all(0 <= confidence <= 1 for _, confidence in ranked)
