import json
import struct
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.radar import PROFILE, packed_frame

from fewshot_core.radar import FrameDecoder
from fewshot_core.radar.headers import MAGIC, MAX_FRAME_BYTES
from fewshot_core.simulate.frames import encode_frame

FRAMES = [encode_frame(number, np.full((number % 5, 4), number, float)) for number in range(12)]
# One point 2 m away, 30 degrees to TI's right, receding at 0.5 m/s.
FLAT, RAISED = [3**0.5, -1, 0, 0.5], [3**0.5 * np.cos(0.2), -np.cos(0.2), 2 * np.sin(0.2), 0.5]
TRACKED = struct.pack("<5f2bh2H", 0.1, np.pi / 60, 0.01, 0.001, 0.5, 2, 10, 50, 2000, 200)


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


LAYOUTS = {
    "sdk3": (
        packed_frame(
            [(6, bytes(24)), (1, floats(1, 3**0.5, 0, 0.5)), (7, struct.pack("<2h", 200, 5))]
        ),
        FLAT,
        20,
    ),
    "sdk3 without side info": (packed_frame([(1, floats(1, 3**0.5, 0, 0.5))]), FLAT, np.nan),
    "sdk2 on 1443": (
        packed_frame([(1, struct.pack("<2H6h", 1, 9, 40, 3, 99, 512, 887, 0))], 36, 2, 0xA1443),
        [*FLAT[:3], np.nan],
        99,
    ),
    "spherical": (packed_frame([(1000, floats(2, np.pi / 6, 0.2, 0.5))]), RAISED, np.nan),
    "tracking": (packed_frame([(1020, TRACKED), (1010, bytes(112))]), RAISED, 20),
    "low power": (
        packed_frame(
            [(301, struct.pack("<4f2H4h2B", 0.001, 0.01, 0.25, 1, 1, 0, 1000, 1732, 0, 50, 80, 1))],
            sdk=5,
            subframe=2**32 - 1,
        ),
        FLAT,
        20,
    ),
    "48-byte header": (packed_frame([(6, TRACKED), (7, bytes(112))], 48), RAISED, 20),
    "52-byte header": (
        packed_frame([(6, floats(2, np.pi / 6, 0.2, 0.5, 100) * 4)], 52),
        RAISED,
        20,
    ),
    "52-byte header, flat": (
        packed_frame([(6, floats(2, np.pi / 6, 0.5, 100) * 5)], 52, 2, 0xA1642),
        FLAT,
        20,
    ),
    "52-byte header, no SNR": (
        packed_frame([(6, floats(2, np.pi / 6, 0.2, 0.5) * 5)], 52),
        RAISED,
        np.nan,
    ),
}
MIXED = b"".join([*FRAMES, *(frame for frame, *_ in LAYOUTS.values())])


def decoded(stream, cuts=(), profile=None):
    decoder, edges = FrameDecoder(profile), [0, *sorted(cuts), len(stream)]
    frames = [frame for start, end in pairwise(edges) for frame in decoder.feed(stream[start:end])]
    return frames + decoder.flush(), decoder.counts


def contents(frames):
    return [(frame.number, frame.points.tobytes(), frame.intensity.tobytes()) for frame in frames]


@pytest.mark.parametrize("chunk", [1, 7, 4096, 10**6])
def test_real_captures_match_in_any_chunking(data, chunk):
    folder = data / "radar/captures"
    expectations = json.loads((folder / "expected.json").read_text())
    assert len(expectations) == 9
    for name, expected in expectations.items():
        stream, decoder = (
            (folder / name).read_bytes(),
            FrameDecoder(expected["cfg"] and folder / expected["cfg"]),
        )
        frames = [
            frame
            for start in range(0, len(stream), chunk)
            for frame in decoder.feed(stream[start : start + chunk])
        ]
        points = np.concatenate([frame.points for frame in frames])
        assert (len(frames), len(points), frames[0].number) == (
            expected["frames"],
            expected["points"],
            expected["first_frame_number"],
        )
        np.testing.assert_allclose(points[:3], np.array(expected["first_points"], float), atol=1e-4)
        np.testing.assert_allclose(
            [points[:, 3].min(), points[:, 3].max()],
            expected["velocity_range"] or np.nan,
            atol=1e-4,
        )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_known_from_its_bytes(layout):
    stream, point, intensity = LAYOUTS[layout]
    (frame,) = FrameDecoder().feed(stream)
    assert frame.number == 7
    np.testing.assert_allclose(frame.points, [point] * len(frame.points), atol=1e-3)
    np.testing.assert_allclose(frame.intensity, [intensity] * len(frame.points), atol=1e-3)


def test_the_profile_turns_a_doppler_index_into_a_velocity():
    (frame,) = FrameDecoder(str(PROFILE)).feed(LAYOUTS["sdk2 on 1443"][0])
    assert frame.points[0, 3] == pytest.approx(3 * 0.356, abs=0.002)


@pytest.mark.parametrize("tlvs", [[], [(1, b"")], [(2, bytes(512))]])
def test_an_empty_frame_is_a_frame(tlvs):
    (frame,) = FrameDecoder().feed(packed_frame(tlvs))
    assert (frame.points.shape, frame.intensity.shape) == ((0, 4), (0,))


@given(st.integers(1, 10), st.integers(8, 63))
def test_a_cut_frame_costs_only_itself_and_is_counted(victim, kept):
    frames, counts = decoded(
        b"".join(frame[:kept] if number == victim else frame for number, frame in enumerate(FRAMES))
    )
    assert [frame.number for frame in frames] == [
        number for number in range(12) if number != victim
    ]
    assert (counts.damaged, counts.lost) == (1, 1)


splices = st.tuples(
    st.integers(0, len(MIXED)),
    st.integers(0, 40),
    st.binary(max_size=8) | st.sampled_from([MAGIC, MAGIC[:3], b"\xff" * 4]),
)


@given(st.lists(splices, max_size=12), st.lists(st.integers(0, len(MIXED)), max_size=30))
def test_any_damage_gives_the_same_frames_in_any_chunking(damage, cuts):
    stream = MIXED
    for start, length, junk in damage:
        stream = stream[:start] + junk + stream[start + length :]
    whole, counts = decoded(stream)
    for chunked, chunked_counts in (decoded(stream, cuts), decoded(stream, range(len(stream)))):
        assert (contents(chunked), chunked_counts) == (contents(whole), counts)


def test_fuzzed_bytes_never_raise_and_the_decoder_recovers():
    rng, decoder = np.random.default_rng(0), FrameDecoder(PROFILE)
    for _ in range(3000):
        stream = np.frombuffer(MIXED, np.uint8).copy()
        stream[rng.integers(len(stream), size=40)] = rng.choice([0, 1, 10, 127, 128, 255], 40)
        assert all(
            frame.points.shape == (len(frame.intensity), 4)
            for frame in decoder.feed(stream.tobytes())
        )
    assert decoder.feed(FRAMES[3])[-1].number == 3


def test_endless_junk_takes_bounded_memory():
    decoder, huge = (
        FrameDecoder(),
        MAGIC + struct.pack("<8I", 3 << 24, MAX_FRAME_BYTES, 0xA6843, 1, 0, 0, 2**32 - 1, 0),
    )
    tracemalloc.start()
    for count in range(1000):
        assert decoder.feed(bytes(20_000) + (huge if count % 100 == 0 else b"")) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * MAX_FRAME_BYTES
