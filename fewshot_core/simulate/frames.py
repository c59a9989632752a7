"""Points as the bytes that TI's SDK 3 demo firmware sends."""

import struct
from collections.abc import Iterable

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.radar.decoder import PADDING
from fewshot_core.radar.headers import MAGIC
from fewshot_core.radar.points import POINTS, SIDE_INFO

VERSION, PLATFORM, HEADER_SIZE = 0x03050004, 0xA6843, 40
USUAL_SNR, NOISE = 15.0, 40.0  # dB


def encode_frame(number: int, points: Floats, intensity: Floats | None = None) -> bytes:
    """`points` are [N, 4] in ROS axes."""
    x, y, z, velocity = points.T
    snr = (
        np.full(len(points), USUAL_SNR)
        if intensity is None
        else np.nan_to_num(intensity, nan=USUAL_SNR)
    )
    side_info = np.column_stack([snr, np.full(len(points), NOISE)]).clip(-3000, 3000) * 10
    payloads = {
        POINTS: np.column_stack([-y, x, z, velocity]).astype("<f4"),
        SIDE_INFO: side_info.round().astype("<i2"),
    }
    tlvs = [
        struct.pack("<2I", kind, array.nbytes) + array.tobytes()
        for kind, array in payloads.items()
        if len(points)
    ]
    body = b"".join(tlvs)
    length = -(-(HEADER_SIZE + len(body)) // PADDING) * PADDING
    header = MAGIC + struct.pack(
        "<8I", VERSION, length, PLATFORM, number % 2**32, 0, len(points), len(tlvs), 0
    )
    return (header + body).ljust(length, b"\0")


def split_capture(capture: bytes) -> Iterable[bytes]:
    """A raw capture cut at its magic words, damage and all."""
    return (MAGIC + frame for frame in capture.split(MAGIC)[1:])
