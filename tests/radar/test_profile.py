import contextlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.radar import CALIBRATION, PROFILE

from fewshot_core.errors import InputError
from fewshot_core.radar import read_profile

CLEAN = PROFILE.read_text()


@pytest.fixture
def profile_of(tmp_path):
    def read(text):
        (tmp_path / "user.cfg").write_bytes(text.encode())
        return read_profile(tmp_path / "user.cfg")

    return read


@pytest.mark.parametrize("board", ["iwr6843isk", "iwr6843aop", "iwr1843", "iwr1443"])
def test_shipped_profiles_match_the_training_data(board):
    profile = read_profile(CALIBRATION / f"{board}-gestures.cfg")
    (chirps,) = profile.subframes
    assert (chirps.max_velocity, chirps.velocity_step, profile.period) == pytest.approx(
        (5.7, 0.356, 0.1), rel=0.005
    )
    assert profile.find("clutterRemoval").arguments[-1] == "1"
    assert profile.unfit_for_gestures() == []


def test_real_profiles_load(data):
    profiles = {path.stem: read_profile(path) for path in (data / "radar/cfg").glob("*.cfg")}
    assert len(profiles) == 8
    assert all(profile.script()[-1].name == "sensorStart" for profile in profiles.values())
    (chirps,) = profiles["sdk3-iwr6843"].subframes  # TI's tool wrote these figures into the file
    assert (chirps.range_step, chirps.max_range, chirps.max_velocity) == pytest.approx(
        (0.044, 9.02, 1), rel=0.04
    )
    assert (profiles["lsdk5-iwrl6432"].single_port, profiles["lsdk5-iwrl6432"].data_baud) == (
        True,
        1_250_000,
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\t "),
        CLEAN.replace("\n", "  % größer\n\n"),
        CLEAN.replace("sensorStart", ""),
        CLEAN.replace("sensorStart", "sensorStart 0"),
        CLEAN.replace("sensorStop\nflushCfg", ""),
    ],
    ids=range(8),
)
def test_a_profile_means_the_same_however_it_was_saved(profile_of, text):
    assert [line.text for line in profile_of(text).script()] == [
        line.text for line in read_profile(PROFILE).script()
    ]


def test_unknown_commands_are_passed_on(profile_of):
    assert "futureCfg 1 2" in [line.text for line in profile_of(CLEAN + "futureCfg 1 2").script()]


def test_each_subframe_has_its_own_velocity_step(profile_of):
    frames = "advFrameCfg 2 0 0 1 0\nsubFrameCfg 0 0 0 3 32 40 0 1 1 40\nsubFrameCfg 1 0 0 3 64 60 0 1 1 60"
    profile = profile_of(CLEAN.replace("frameCfg 0 2 32 0 100 1 0", frames))
    assert [chirps.velocity_step for chirps in profile.subframes] == pytest.approx(
        [0.356, 0.178], rel=0.005
    )
    assert profile.period == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("32 0 100", "32 0 200", "too few"),
        ("60 10.6", "60 400", "wrap around"),
        ("2 32 0", "2 8 0", "add loops"),
        ("0 0 63", "0 0 20", "widen the sweep"),
        ("0.2 4.7", "0.2 1", "sees only 1.0 m"),
        ("clutterRemoval -1 1", "clutterRemoval -1 0", "clutterRemoval"),
        ("-1 1 0 0 0 0 0", "-1 0 1 0 0 0 0", "no points"),
        ("-1 1 0 0 0 0 0", "-1 1 0 0 0 1 0", "serial port"),
    ],
)
def test_what_is_unfit_for_gestures_is_named(profile_of, old, new, fault):
    (said,) = profile_of(CLEAN.replace(old, new)).unfit_for_gestures()
    assert fault in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("10.6", "10,6", r"Argument 3 .* \(line 12 of user.cfg"),
        ("frameCfg", "framecfg", "no frameCfg"),
        ("0 100 1", "0 0 1", "above zero"),
    ],
)
def test_mistakes_are_named(profile_of, old, new, cause):
    with pytest.raises(InputError, match=cause):
        profile_of(CLEAN.replace(old, new))


WORDS = (
    "\n".join(line for line in CLEAN.splitlines() if not line.startswith("%"))
    .replace("\n", " \n ")
    .split(" ")
)
odd_words = st.sampled_from(
    ["", "0", "-1", "1e-9", "9e8", "1e999", "nan", "\n", "advFrameCfg", "chirpComnCfg"]
) | st.text(max_size=3)


@settings(max_examples=500)
@example({})
@given(st.dictionaries(st.integers(0, 150), odd_words, max_size=6))
def test_a_fuzzed_profile_is_read_or_refused(profile_of, changes):
    with contextlib.suppress(InputError):
        profile = profile_of(" ".join(changes.get(index, word) for index, word in enumerate(WORDS)))
        assert len(profile.describe()) == 2
        assert len(profile.unfit_for_gestures()) <= 8
        assert profile.subframes[0].velocity_step > 0
