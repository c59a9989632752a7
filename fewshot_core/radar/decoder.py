"""Bytes from a board's data port, in chunks of any size, as frames."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.radar.headers import (
    MAGIC,
    MIN_HEADER_BYTES,
    Header,
    frame_length,
    read_counting_header,
    read_header,
)
from fewshot_core.radar.points import read_points
from fewshot_core.radar.profile import Profile, read_profile

PADDING_BYTES = 32  # a frame is padded to a multiple of this
MAX_SUBFRAMES = 4
MAX_FRAME_NUMBER_GAP = 1000  # past it, the counter has restarted

_TLV_HEADER = struct.Struct("<2I")  # type and length
_MAGIC_BEGINNINGS = tuple(MAGIC[:length] for length in range(1, len(MAGIC)))


@dataclass(slots=True)
class RadarFrame:
    number: int
    points: Floats  # [N, 4] x, y, z, velocity; the velocity is NaN if only a profile could tell it
    intensity: Floats  # [N] SNR in dB; the raw peak on SDK 1 and 2; NaN if it is not sent
    subframe: int = 0


@dataclass
class Counts:
    bytes: int = 0
    frames: int = 0
    damaged: int = 0
    lost: int = 0  # missing from the board's own count, whether damaged or never received


class FrameDecoder:
    """The layout is chosen from the bytes. Damaged frames are dropped and counted."""

    def __init__(self, profile: str | Path | Profile | None = None) -> None:
        self.profile = read_profile(profile) if isinstance(profile, str | Path) else profile
        self.counts = Counts()
        subframes = self.profile.subframes if self.profile else ()
        self._velocity_steps = dict(enumerate(chirps.velocity_step for chirps in subframes))
        self._buffer = bytearray()
        self._searched = 0  # no second magic word starts in the buffer before here
        self._last_number: int | None = None

    def feed(self, data: bytes) -> list[RadarFrame]:
        self._buffer += data
        self.counts.bytes += len(data)
        return self._decode(ended=False)

    def flush(self) -> list[RadarFrame]:
        """At a file's end or in a silence: release a frame that ends as a magic word begins."""
        return self._decode(ended=True)

    def restart(self) -> None:
        """Forget the unfinished frame of a stream that broke off. The counts stay."""
        self._buffer.clear()
        self._searched = 0
        self._last_number = None

    def _decode(self, ended: bool) -> list[RadarFrame]:
        with np.errstate(all="ignore"):  # damaged payloads hold any float
            return self._take_frames(ended)

    def _take_frames(self, ended: bool) -> list[RadarFrame]:
        buffer = self._buffer
        frames = []
        start = buffer.find(MAGIC)
        while start >= 0 and len(buffer) >= start + MIN_HEADER_BYTES:
            next_start = buffer.find(MAGIC, max(start + 1, self._searched))
            length = frame_length(buffer, start)
            if length is None or 0 <= next_start < start + length:
                frame = None
            elif next_start >= 0 or self._is_whole(start + length, ended):
                frame = self._read_frame(bytes(buffer[start : start + length]))
            else:
                self._searched = len(buffer) - len(MAGIC)
                break
            self._count(frame)
            if frame:
                frames.append(frame)
            start = next_start
        self._discard_before(start)
        return frames

    def _is_whole(self, end: int, ended: bool) -> bool:
        """Whether a frame is all here, and no magic word can still turn out to start inside it."""
        bytes_beyond = len(self._buffer) - end
        if ended or bytes_beyond < 0:
            return bytes_beyond >= 0
        return not self._buffer.endswith(_MAGIC_BEGINNINGS[bytes_beyond:])

    def _discard_before(self, start: int) -> None:
        """Without a start, only what may begin a magic word is kept."""
        if start < 0:
            start = max(0, len(self._buffer) - len(MAGIC) + 1)
        del self._buffer[:start]
        self._searched = max(0, self._searched - start)

    def _read_frame(self, frame: bytes) -> RadarFrame | None:
        for reader in (read_header, read_counting_header):
            header = reader(frame)
            if header is None:
                continue
            tlvs = _read_tlvs(frame, header)
            if tlvs is not None:
                return self._frame_of(header, tlvs)
        return None

    def _frame_of(self, header: Header, tlvs: dict[int, bytes]) -> RadarFrame | None:
        subframe = header.subframe if header.subframe < MAX_SUBFRAMES else 0  # the L-SDK sends -1
        velocity_step = self._velocity_steps.get(subframe, math.nan)
        try:
            points, intensity = read_points(header, tlvs, velocity_step)
        except (ValueError, struct.error):
            return None
        return RadarFrame(header.number, points, intensity, subframe)

    def _count(self, frame: RadarFrame | None) -> None:
        if frame is None:
            self.counts.damaged += 1
            return
        if self._last_number is not None:
            gap = frame.number - self._last_number
            if 1 < gap <= MAX_FRAME_NUMBER_GAP:
                self.counts.lost += gap - 1
        self.counts.frames += 1
        self._last_number = frame.number


def _read_tlvs(frame: bytes, header: Header) -> dict[int, bytes] | None:
    """The payloads by type, or None if they do not fill the frame."""
    counted_header_bytes = _TLV_HEADER.size if header.counts_people else 0
    tlvs = {}
    offset = header.size
    for _ in range(header.tlvs):
        start = offset + _TLV_HEADER.size
        if start > len(frame):
            return None
        kind, length = _TLV_HEADER.unpack_from(frame, offset)
        if length < counted_header_bytes:
            return None
        offset = start + length - counted_header_bytes
        tlvs[kind] = frame[start:offset]
    padding = len(frame) - offset
    return tlvs if 0 <= padding < PADDING_BYTES else None
