import struct
import time
from pathlib import Path

import numpy as np

from fewshot_core.radar.headers import MAGIC
from fewshot_core.simulate.frames import encode_frame
from fewshot_core.simulate.show import in_frames, performance

CALIBRATION = Path(__file__).parents[2] / "calibration"
PROFILE = CALIBRATION / "iwr6843isk-gestures.cfg"


def packed_frame(tlvs, size=40, sdk=3, platform=0xA6843, number=7, subframe=0):
    """A frame in any of the four headers, written from TI's field lists."""
    counted = 8 * (size >= 48)
    body = b"".join(
        struct.pack("<2I", kind, len(payload) + counted) + payload for kind, payload in tlvs
    )
    length, version = size + len(body), sdk << 24
    if size < 48:
        length += -length % 32
        words = [version, length, platform, number, 0, 0, len(tlvs), subframe][: (size - 8) // 4]
        return (MAGIC + struct.pack(f"<{len(words)}I", *words) + body).ljust(length, b"\x0f")
    start = [version, length, platform] if size == 48 else [version, platform, 123456, length]
    header = MAGIC + struct.pack(
        f"<{len(start) + 6}IH", *start, number, subframe, 811, 950, 412, 77, len(tlvs)
    )
    total = sum(struct.unpack(f"<{len(header) // 2}H", header))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return header + struct.pack("<H", 0xFFFF - total) + body


def made(name, times=1, seed=0, stage=None):
    """The frames of a simulated gesture, repeated with rests."""
    rng, period = np.random.default_rng(seed), stage.period if stage else 0.1
    return [
        frame for _ in range(times) for frame in in_frames(performance(name, rng, stage), period)
    ]


def capture(frames):
    return b"".join(encode_frame(number, points) for number, points in enumerate(frames))


def until(condition, patience=60):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
