"""The four frame headers of TI's firmwares, told apart by their own bytes."""

import struct
from typing import NamedTuple

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
MAX_FRAME_BYTES = 1 << 18  # above any heat map that a UART could carry

XWR14_HEADER_BYTES = 36
STANDARD_HEADER_BYTES = 40
COUNTING_HEADER_BYTES = 48  # 3D people counting
OLD_COUNTING_HEADER_BYTES = 52
MIN_HEADER_BYTES = XWR14_HEADER_BYTES

XWR1443 = 0xA1443
PLATFORM_PREFIX = 0xA  # the upper half of every platform word
FIRST_FLOAT_SDK = 3  # earlier ones send fixed-point numbers

_WORDS = struct.Struct("<8x7I")  # what every header has room for
_SUBFRAME = struct.Struct("<36xI")


class Header(NamedTuple):
    size: int
    sdk: int  # the major version
    number: int
    subframe: int
    tlvs: int

    @property
    def counts_people(self) -> bool:
        """Those firmwares number their TLVs differently, and count a TLV's own 8 bytes."""
        return self.size >= COUNTING_HEADER_BYTES


def frame_length(data: bytearray, start: int) -> int | None:
    """What the header at `start` declares, or None if it is no header."""
    _, second, third, fourth, *_ = _WORDS.unpack_from(data, start)
    if _is_platform(second):
        length = fourth
    elif _is_platform(third):
        length = second
    else:
        return None
    return length if MIN_HEADER_BYTES <= length <= MAX_FRAME_BYTES else None


def read_header(frame: bytes) -> Header | None:
    version, second, platform, number, _, _, tlvs = _WORDS.unpack_from(frame)
    sdk = version >> 24
    if _is_platform(second):
        _, _, _, _, number, subframe, _ = _WORDS.unpack_from(frame)
        return _checksummed(frame, OLD_COUNTING_HEADER_BYTES, sdk, number, subframe)
    if platform == XWR1443 and sdk < FIRST_FLOAT_SDK:
        return Header(XWR14_HEADER_BYTES, sdk, number, 0, tlvs)
    if len(frame) < STANDARD_HEADER_BYTES:
        return None
    (subframe,) = _SUBFRAME.unpack_from(frame)
    return Header(STANDARD_HEADER_BYTES, sdk, number, subframe, tlvs)


def read_counting_header(frame: bytes) -> Header | None:
    """It starts as the standard one does, and is known by its checksum."""
    version, _, _, number, subframe, *_ = _WORDS.unpack_from(frame)
    return _checksummed(frame, COUNTING_HEADER_BYTES, version >> 24, number, subframe)


def _checksummed(frame: bytes, size: int, sdk: int, number: int, subframe: int) -> Header | None:
    if len(frame) < size:
        return None
    words = struct.unpack_from(f"<{size // 2}H", frame)
    # A sum with its carries folded in gives 0xFFFF exactly when it is a multiple of 0xFFFF.
    if sum(words) % 0xFFFF:
        return None
    *_, tlvs, _checksum = words
    return Header(size, sdk, number, subframe, tlvs)


def _is_platform(word: int) -> bool:
    return word >> 16 == PLATFORM_PREFIX
