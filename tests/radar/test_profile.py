import contextlib
import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.radar import CALIBRATION, PROFILE, packed_frame

from fewshot_core.errors import InputError
from fewshot_core.radar import read_profile
from fewshot_core.radar.frame_budget import tightest_budget
from fewshot_core.radar.headers import MAGIC
from fewshot_core.radar.profile_check import describe, faults_for_gestures, overrun_warning

CLEAN = PROFILE.read_text()
SUBFRAMES = """
advFrameCfg 2 0 0 1 0
subFrameCfg 0 0 0 3 32 40 0 1 1 40
subFrameCfg 1 0 0 3 64 60 0 1 1 60
"""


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
    assert (chirps.max_velocity, chirps.velocity_step) == pytest.approx((5.7, 0.356), rel=0.005)
    assert profile.find("clutterRemoval").arguments[-1] == "1"
    assert faults_for_gestures(profile) == []


@pytest.mark.parametrize("path", sorted(CALIBRATION.glob("*.cfg")), ids=lambda path: path.stem)
def test_shipped_profiles_leave_time_for_the_firmwares_fullest_frame(path):
    profile = read_profile(path)
    if profile.find("peakGrouping"):
        frame = packed_frame([(1, bytes(4 + 100 * 12))], size=36)
    else:
        assert profile.find("guiMonitor").arguments == "-1 2 0 0 0 0 0".split()
        frame = packed_frame([(1, bytes(500 * 16))])
    sending = len(frame) * 11.2e-6  # as real boards report it
    assert sending + 0.02 < profile.period
    assert overrun_warning(profile) == ""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("32 0 115", "32 0 100", "110 ms of its 100 ms"),
        ("guiMonitor -1 2", "guiMonitor -1 1", "132 ms of its 115 ms"),
        ("-1 2 0 0 0 0 0", "-1 2 0 0 0 1 0", "202 ms"),
        ("calibData", "configDataPort 460800 0\ncalibData", "460800 baud"),
        ("frameCfg 0 2 32 0 115 1 0", SUBFRAMES, "of its 40 ms"),
    ],
)
def test_a_profile_that_can_overrun_the_serial_port_is_told(profile_of, old, new, said):
    assert said in overrun_warning(profile_of(CLEAN.replace(old, new)))


def test_a_faster_port_leaves_room_for_more(profile_of):
    profile = profile_of(CLEAN.replace("guiMonitor -1 2", "guiMonitor -1 1"))
    assert overrun_warning(profile, baud=3_125_000) == ""


@pytest.mark.parametrize("name", ["sdk2-iwr1642-a", "sdk3-iwr1642-a", "sdk3-iwr1843-a"])
def test_the_budget_covers_what_real_boards_report(data, monkeypatch, name):
    """Their statistics give the time spent sending, and the time left before the next frame."""
    capture = data / f"radar/captures/{name}.dat"
    frames = capture.read_bytes().split(MAGIC)[2:-1]
    most_points = max(struct.unpack_from("<I", frame, 20)[0] for frame in frames)
    for sdk in (2, 3):
        monkeypatch.setattr(f"fewshot_core.radar.frame_budget.MAX_POINTS_OF_SDK_{sdk}", most_points)
    budget = tightest_budget(read_profile(capture.with_suffix(".cfg")))
    busy = []
    for frame in frames:
        statistics = frame.rindex(struct.pack("<2I", 6, 24)) + 8
        _, sending, margin = struct.unpack_from("<3I", frame, statistics)
        busy.append(budget.period - (margin - sending) / 1e6)
    assert 0.95 * max(busy) < budget.seconds_needed < 1.25 * max(busy)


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
    profile = profile_of(CLEAN.replace("frameCfg 0 2 32 0 115 1 0", SUBFRAMES))
    assert [chirps.velocity_step for chirps in profile.subframes] == pytest.approx(
        [0.356, 0.178], rel=0.005
    )
    assert profile.period == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("32 0 115", "32 0 200", "too few"),
        ("60 10.6", "60 400", "wrap around"),
        ("2 32 0", "2 8 0", "add loops"),
        ("0 0 63", "0 0 20", "widen the sweep"),
        ("0.2 4.7", "0.2 1", "sees only 1.0 m"),
        ("clutterRemoval -1 1", "clutterRemoval -1 0", "clutterRemoval"),
        ("-1 2 0 0 0 0 0", "-1 0 1 0 0 0 0", "no points"),
    ],
)
def test_what_is_unfit_for_gestures_is_named(profile_of, old, new, fault):
    (said,) = faults_for_gestures(profile_of(CLEAN.replace(old, new)))
    assert fault in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("10.6", "10,6", r"Argument 3 .* \(line 12 of user.cfg"),
        ("frameCfg", "framecfg", "no frameCfg"),
        ("0 115 1", "0 0 1", "above zero"),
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
        assert len(describe(profile)) == 2
        assert len(faults_for_gestures(profile)) <= 8
        assert profile.subframes[0].velocity_step > 0
