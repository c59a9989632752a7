"""Points as the frames and bytes that TI's SDK 3 demo firmware sends."""

import math
import struct
from collections.abc import Iterable

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.radar.decoder import PADDING_BYTES, RadarFrame
from fewshot_core.radar.frame_times import MIN_PERIOD_S
from fewshot_core.radar.headers import MAGIC, STANDARD_HEADER_BYTES
from fewshot_core.radar.points import POINTS_TLV, SIDE_INFO_TLV
from fewshot_core.radar.stamps import DEFAULT_PERIOD_S

SDK_VERSION = 0x03050004
PLATFORM = 0xA6843
SIDE_INFO = np.array([150, 400], "<i2")  # each point's SNR and noise, in tenths of a dB
MAX_REST_S = 1.5  # enough to end any gesture; longer pauses are cut short


def encode_frame(number: int, points: Floats) -> bytes:
    """`points` are [N, 4] in ROS axes."""
    tlvs = []
    if len(points):
        x, y, z, velocity = points.T
        tlvs.append(_tlv(POINTS_TLV, np.column_stack([-y, x, z, velocity]).astype("<f4")))
        tlvs.append(_tlv(SIDE_INFO_TLV, np.tile(SIDE_INFO, len(points))))
    body = b"".join(tlvs)
    length = math.ceil((STANDARD_HEADER_BYTES + len(body)) / PADDING_BYTES) * PADDING_BYTES
    cpu_cycles = 0
    subframe = 0
    words = (SDK_VERSION, length, PLATFORM, number % 2**32, cpu_cycles, len(points), len(tlvs))
    header = MAGIC + struct.pack("<8I", *words, subframe)
    return (header + body).ljust(length, b"\0")


def split_capture(capture: bytes) -> Iterable[bytes]:
    """A raw capture cut at its magic words, damage and all."""
    return (MAGIC + frame for frame in capture.split(MAGIC)[1:])


def at_steady_rate(recording: list[tuple[float, RadarFrame]]) -> tuple[float, list[Floats]]:
    """The period and the frames of a board that would send this: it sends empty frames too."""
    gaps = np.diff([time for time, _ in recording], prepend=recording[0][0])
    period = DEFAULT_PERIOD_S
    if (gaps > 0).any():
        period = float(np.percentile(gaps[gaps > 0], 25))  # longer gaps hold missing frames
    longest_rest = round(MAX_REST_S / max(period, MIN_PERIOD_S))
    no_points = np.empty((0, 4), np.float32)
    frames: list[Floats] = []
    for gap, (_, frame) in zip(gaps, recording, strict=True):
        missing = round(gap / period) - 1
        frames += [no_points] * min(missing, longest_rest)
        frames.append(frame.points)
    return period, frames + [no_points] * longest_rest


def _tlv(kind: int, payload: Array) -> bytes:
    return struct.pack("<2I", kind, payload.nbytes) + payload.tobytes()
