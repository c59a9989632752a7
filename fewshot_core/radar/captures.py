"""Captures of a board's data port: its raw bytes, or the same as hex text."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from fewshot_core.radar.decoder import FrameDecoder, RadarFrame
from fewshot_core.radar.headers import MAGIC
from fewshot_core.radar.profile import Profile

log = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 16
SNIFFED_BYTES = 1 << 20  # a capture may start anywhere in a frame

_SEPARATORS = r"[\s,;:\"'\[\]{}-]"
_HEX_MAGIC = re.compile(f"{_SEPARATORS}*".join(f"(?:0x)?0?{byte}" for byte in MAGIC), re.IGNORECASE)
_TERMINAL_STAMP = re.compile(r"^\[[^\]]*\d:\d\d:\d\d[^\]]*\]")
_HEX_WORD = re.compile("(?:0x)?([0-9a-f]+)", re.IGNORECASE)


def read_capture(path: Path, profile: Profile | None) -> list[RadarFrame]:
    decoder = FrameDecoder(profile)
    frames = [frame for chunk in capture_chunks(path) for frame in decoder.feed(chunk)]
    frames += decoder.flush()
    if decoder.counts.damaged:
        log.warning("%d damaged frames of %s were left out.", decoder.counts.damaged, path.name)
    return frames


def capture_chunks(path: Path) -> Iterator[bytes]:
    """The bytes that the board sent."""
    if is_hex_text(path):
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            yield from map(_bytes_of_line, lines)
        return
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def is_hex_text(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(SNIFFED_BYTES)
    text = start.decode("utf-8-sig", "replace")
    if MAGIC in start or not _HEX_MAGIC.search(text):
        return False
    return MAGIC in b"".join(map(_bytes_of_line, text.splitlines()))


def _bytes_of_line(line: str) -> bytes:
    """Nothing for a line of mostly other words, such as a title."""
    words = list(filter(None, re.split(_SEPARATORS, _TERMINAL_STAMP.sub("", line))))
    matches = list(filter(None, map(_HEX_WORD.fullmatch, words)))
    if 2 * len(matches) < len(words):
        return b""
    data = bytearray()
    for match in matches:
        digits = match[1].zfill(2)
        whole_bytes = len(digits) // 2  # a file may be cut off in the middle of a byte
        data += bytes.fromhex(digits[: 2 * whole_bytes])
    return bytes(data)
