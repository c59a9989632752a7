"""Bytes from a board's data port, in chunks of any size, as frames."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.radar.headers import (
    MAGIC,
    SHORTEST,
    Header,
    frame_length,
    read_checked_header,
    read_header,
)
from fewshot_core.radar.points import read_points
from fewshot_core.radar.profile import Profile, read_profile

PADDING = 32
LONGEST_GAP = 1000  # frames; past it, the counter has restarted
_TLV = struct.Struct("<2I")
_MAGIC_BEGINNINGS = tuple(MAGIC[:length] for length in range(1, len(MAGIC)))


@dataclass(slots=True)
class RadarFrame:
    number: int
    points: (
        Floats  # [N, 4] x, y, z, velocity; the velocity is NaN when it takes a profile to know it
    )
    intensity: (
        Floats  # [N] SNR in dB; the raw peak on SDK 1 and 2; NaN when the board does not send it
    )
    subframe: int = 0


@dataclass
class Counts:
    bytes: int = 0
    frames: int = 0
    damaged: int = 0
    lost: int = 0  # missing from the board's own count, whether damaged or never received


class FrameDecoder:
    """The layout is chosen from the bytes. Damage costs the damaged frames, is counted, and never raises."""

    def __init__(self, profile: str | Path | Profile | None = None) -> None:
        self.profile = read_profile(profile) if isinstance(profile, str | Path) else profile
        self.counts = Counts()
        self._velocity_steps = (
            [chirps.velocity_step for chirps in self.profile.subframes] if self.profile else []
        )
        self._buffer = bytearray()
        self._searched = 0  # no second magic word starts in the buffer before here
        self._last_number: int | None = None

    def feed(self, data: bytes) -> list[RadarFrame]:
        self._buffer += data
        self.counts.bytes += len(data)
        return self._decode(ended=False)

    def flush(self) -> list[RadarFrame]:
        """At the end of a file or in a silence: release a frame whose last bytes might have begun a magic word."""
        return self._decode(ended=True)

    def restart(self) -> None:
        """Forget the unfinished frame of a stream that broke off. The counts stay."""
        self._buffer.clear()
        self._searched, self._last_number = 0, None

    def _decode(self, ended: bool) -> list[RadarFrame]:
        buffer, frames = self._buffer, []
        start = buffer.find(MAGIC)
        with np.errstate(all="ignore"):  # damaged payloads hold any float
            while start >= 0 and len(buffer) >= start + SHORTEST:
                following = buffer.find(MAGIC, max(start + 1, self._searched))
                length = frame_length(buffer, start)
                if length is None or 0 <= following < start + length:
                    self.counts.damaged += 1
                elif following < 0 and not self._is_whole(start + length, ended):
                    self._searched = len(buffer) - len(MAGIC)
                    break
                elif frame := self._read_frame(bytes(buffer[start : start + length])):
                    frames.append(self._counted(frame))
                else:
                    self.counts.damaged += 1
                start = following
        used = start if start >= 0 else max(0, len(buffer) - len(MAGIC) + 1)
        del buffer[:used]
        self._searched = max(0, self._searched - used)
        return frames

    def _is_whole(self, end: int, ended: bool) -> bool:
        """Whether a frame up to `end` is all here, and no magic word can still turn out to start inside it."""
        buffer = self._buffer
        if ended or len(buffer) < end:
            return len(buffer) >= end
        return not any(buffer.endswith(begun) for begun in _MAGIC_BEGINNINGS[len(buffer) - end :])

    def _read_frame(self, frame: bytes) -> RadarFrame | None:
        for reader in (read_header, read_checked_header):
            header = reader(frame)
            if header and (tlvs := _read_tlvs(frame, header)) is not None:
                subframe = header.subframe if header.subframe < 4 else 0
                step = (
                    self._velocity_steps[subframe]
                    if subframe < len(self._velocity_steps)
                    else math.nan
                )
                try:
                    return RadarFrame(header.number, *read_points(header, tlvs, step), subframe)
                except (ValueError, struct.error):
                    return None
        return None

    def _counted(self, frame: RadarFrame) -> RadarFrame:
        if (
            self._last_number is not None
            and 1 < (gap := frame.number - self._last_number) <= LONGEST_GAP
        ):
            self.counts.lost += gap - 1
        self.counts.frames += 1
        self._last_number = frame.number
        return frame


def _read_tlvs(frame: bytes, header: Header) -> dict[int, bytes] | None:
    """The payloads by type, or None if they do not fill the frame."""
    tlvs, offset, own_size = {}, header.size, _TLV.size * header.counts_people
    for _ in range(header.tlvs):
        if offset + _TLV.size > len(frame):
            return None
        kind, length = _TLV.unpack_from(frame, offset)
        if length < own_size:
            return None
        start = offset + _TLV.size
        offset = start + length - own_size
        tlvs[kind] = frame[start:offset]
    return tlvs if 0 <= len(frame) - offset < PADDING else None
