"""Frames a second on one core over real captures, beside a plain reader that unpacks each point with `struct`."""

import math
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import typer

from fewshot_core.radar import FrameDecoder
from fewshot_core.radar.headers import MAGIC, XWR1443

Point = tuple[float, ...]
CHUNK, REPEATS = 4096, 30


def ours(capture: bytes) -> list[int]:
    decoder = FrameDecoder()
    return [
        len(frame.points)
        for start in range(0, len(capture), CHUNK)
        for frame in decoder.feed(capture[start : start + CHUNK])
    ]


def plain(capture: bytes) -> list[int]:
    """It is given the whole capture at once, and trusts any frame that is long enough."""
    frames = []
    for frame in capture.split(MAGIC)[1:]:
        if len(frame) < 32 or len(frame) + 8 < struct.unpack_from("<I", frame, 4)[0]:
            continue
        version, _, platform, _, _, _, tlvs = struct.unpack_from("<7I", frame)
        offset, points = 28 if platform == XWR1443 and version >> 24 < 3 else 32, list[Point]()
        for _ in range(tlvs):
            kind, length = struct.unpack_from("<2I", frame, offset)
            points += plain_points(kind, version >> 24, frame[offset + 8 : offset + 8 + length])
            offset += 8 + length
        frames.append(len(points))
    return frames


def plain_points(kind: int, sdk: int, payload: bytes) -> Iterator[Point]:
    if kind == 1 and sdk < 3 and payload:
        unit = 0.5 ** struct.unpack_from("<H", payload, 2)[0]
        for at in range(4, len(payload), 12):
            _, doppler, _, x, y, z = struct.unpack_from("<HhHhhh", payload, at)
            yield y * unit, -x * unit, z * unit, doppler
    elif kind == 1:
        for at in range(0, len(payload), 16):
            x, y, z, velocity = struct.unpack_from("<4f", payload, at)
            yield y, -x, z, velocity
    elif kind == 1020:
        units = struct.unpack_from("<5f", payload)
        for at in range(20, len(payload), 8):
            up, right, velocity, distance, _ = (
                a * b for a, b in zip(struct.unpack_from("<bbhHH", payload, at), units, strict=True)
            )
            ground = distance * math.cos(up)
            yield (
                ground * math.cos(right),
                -ground * math.sin(right),
                distance * math.sin(up),
                velocity,
            )
    elif kind == 301:
        unit, speed = struct.unpack_from("<2f", payload)
        for at in range(20, len(payload), 10):
            x, y, z, velocity = struct.unpack_from("<4h", payload, at)
            yield y * unit, -x * unit, z * unit, velocity * speed


def measure(reader: Callable[[bytes], list[int]], captures: list[bytes]) -> str:
    began = time.process_time()
    for _ in range(REPEATS):
        frames = [count for capture in captures for count in reader(capture)]
    rate = REPEATS * len(frames) / (time.process_time() - began)
    return f"{reader.__name__}: {rate:,.0f} frames a second ({len(frames)} frames, {sum(frames)} points)"


def main(data: Path) -> None:
    captures = [path.read_bytes() for path in sorted(data.glob("radar/captures/*.dat"))]
    print(measure(ours, captures), measure(plain, captures), sep="\n")


if __name__ == "__main__":
    typer.run(main)
