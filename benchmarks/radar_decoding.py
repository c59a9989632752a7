"""Frames a second on one core over real captures, beside a plain reader built on `struct`."""

import math
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import typer

from fewshot_core.radar import FrameDecoder, headers, points

Point = tuple[float, float, float, float]
Reader = Callable[[bytes], list[int]]  # a capture -> the number of points in each frame

CHUNK_BYTES = 4096
REPEATS = 30
TLV_HEADER_BYTES = 8


def ours(capture: bytes) -> list[int]:
    decoder = FrameDecoder()
    counts = []
    for start in range(0, len(capture), CHUNK_BYTES):
        for frame in decoder.feed(capture[start : start + CHUNK_BYTES]):
            counts.append(len(frame.points))
    return counts


def plain(capture: bytes) -> list[int]:
    """It is given the whole capture at once, and trusts any frame that is long enough."""
    counts = []
    for frame in capture.split(headers.MAGIC)[1:]:
        size = len(headers.MAGIC) + len(frame)
        if size < headers.STANDARD_HEADER_BYTES:
            continue
        version, length, platform, _, _, _, tlvs = struct.unpack_from("<7I", frame)
        if size < length:
            continue
        sdk = version >> 24
        offset = headers.STANDARD_HEADER_BYTES - len(headers.MAGIC)
        if platform == headers.XWR1443 and sdk < headers.FIRST_FLOAT_SDK:
            offset = headers.XWR14_HEADER_BYTES - len(headers.MAGIC)
        found: list[Point] = []
        for _ in range(tlvs):
            kind, length = struct.unpack_from("<2I", frame, offset)
            offset += TLV_HEADER_BYTES
            found += plain_points(kind, sdk, frame[offset : offset + length])
            offset += length
        counts.append(len(found))
    return counts


def plain_points(kind: int, sdk: int, payload: bytes) -> Iterator[Point]:
    if kind == points.POINTS_TLV and sdk < headers.FIRST_FLOAT_SDK and payload:
        _, fraction_bits = struct.unpack_from("<2H", payload)
        metres = 0.5**fraction_bits
        for _, doppler, _, x, y, z in struct.iter_unpack("<HhHhhh", payload[4:]):
            yield y * metres, -x * metres, z * metres, doppler
    elif kind == points.POINTS_TLV:
        for x, y, z, velocity in struct.iter_unpack("<4f", payload):
            yield y, -x, z, velocity
    elif kind == points.TRACKING_POINTS_TLV:
        units = struct.unpack_from("<5f", payload)
        for row in struct.iter_unpack("<bbhHH", payload[points.UNITS_BYTES :]):
            values = (value * unit for value, unit in zip(row, units, strict=True))
            elevation, azimuth, velocity, distance, _ = values
            ground = distance * math.cos(elevation)
            z = distance * math.sin(elevation)
            yield ground * math.cos(azimuth), -ground * math.sin(azimuth), z, velocity
    elif kind == points.LOW_POWER_POINTS_TLV:
        metres, velocity_unit = struct.unpack_from("<2f", payload)
        for x, y, z, velocity in struct.iter_unpack("<4h2x", payload[points.UNITS_BYTES :]):
            yield y * metres, -x * metres, z * metres, velocity * velocity_unit


def measure(reader: Reader, captures: list[bytes]) -> None:
    began = time.process_time()
    for _ in range(REPEATS):
        counts = [count for capture in captures for count in reader(capture)]
    rate = REPEATS * len(counts) / (time.process_time() - began)
    totals = f"{len(counts)} frames, {sum(counts)} points"
    print(f"{reader.__name__}: {rate:,.0f} frames a second ({totals})")


def main(data: Path) -> None:
    captures = [path.read_bytes() for path in sorted(data.glob("radar/captures/*.dat"))]
    measure(ours, captures)
    measure(plain, captures)


if __name__ == "__main__":
    typer.run(main)
