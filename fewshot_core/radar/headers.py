"""The four frame headers of TI's firmwares, told apart by their own bytes."""

import struct
from typing import NamedTuple

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
SHORTEST, LONGEST = 36, 52  # bytes in a header
LONGEST_FRAME = 1 << 18  # above any heat map that a UART could carry
XWR1443 = 0xA1443

_WORDS = struct.Struct("<8x7I")  # what every header has room for
_SUBFRAME = struct.Struct("<I")
_CHECKED = {size: struct.Struct(f"<{size // 2}H") for size in (48, 52)}


class Header(NamedTuple):
    size: int
    sdk: int  # the major version
    number: int
    subframe: int
    tlvs: int

    @property
    def counts_people(self) -> bool:
        """The people-counting firmwares number their TLVs differently, and count a TLV's own 8 bytes."""
        return self.size >= 48


def frame_length(data: bytearray, start: int) -> int | None:
    """What the header at `start` declares, or None if it is no header. Reads its first SHORTEST bytes."""
    _, second, third, fourth, *_ = _WORDS.unpack_from(data, start)
    length = fourth if _is_platform(second) else second if _is_platform(third) else 0
    return length if SHORTEST <= length <= LONGEST_FRAME else None


def read_header(frame: bytes) -> Header | None:
    version, second, platform, number, fifth, sixth, tlvs = _WORDS.unpack_from(frame)
    sdk = version >> 24
    if _is_platform(second):
        return _people_counting(frame, 52, sdk, number=fifth, subframe=sixth)
    if platform == XWR1443 and sdk < 3:
        return Header(36, sdk, number, 0, tlvs)
    if len(frame) < 40:
        return None
    return Header(40, sdk, number, _SUBFRAME.unpack_from(frame, 36)[0], tlvs)


def read_checked_header(frame: bytes) -> Header | None:
    """The 48-byte header, which starts as the 40-byte one does and is known by its checksum."""
    version, _, _, number, subframe, *_ = _WORDS.unpack_from(frame)
    return _people_counting(frame, 48, version >> 24, number, subframe)


def _people_counting(
    frame: bytes, size: int, sdk: int, number: int, subframe: int
) -> Header | None:
    if len(frame) < size:
        return None
    words = _CHECKED[size].unpack_from(frame)
    # A sum with its carries folded in gives 0xFFFF exactly when it is a multiple of 0xFFFF.
    return None if sum(words) % 0xFFFF else Header(size, sdk, number, subframe, words[-2])


def _is_platform(word: int) -> bool:
    return word >> 16 == 0xA
