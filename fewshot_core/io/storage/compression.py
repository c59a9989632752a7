"""Decompression that stops at a limit, as a few kilobytes can unpack to more than any memory."""

import bz2
import io
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import lz4.frame
import zstandard

from fewshot_core.errors import InputError
from fewshot_core.io import limits

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
UNCOMPRESSED = ("", "none")
PIECE_BYTES = 1 << 20
MIN_FREE_DISK_BYTES = 500_000_000


def _open_zstd(file: Any) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "zstd": _open_zstd,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


def decompress(data: bytes, compression: str) -> bytes:
    if compression in UNCOMPRESSED:
        return data
    if compression not in DECOMPRESSORS:
        raise InputError(f"Its compression {compression[:20]!r} is not zstd, lz4 or bz2.")
    unpacked = io.BytesIO()
    with DECOMPRESSORS[compression](io.BytesIO(data)) as stream:
        while piece := stream.read(PIECE_BYTES):
            unpacked.write(piece)
            if unpacked.tell() > limits.MAX_BYTES:
                raise InputError(
                    f"A message unpacks to more than the limit of {limits.MAX_BYTES:,} bytes. "
                    "Record smaller clouds."
                )
    return unpacked.getvalue()


def decompress_file(source: Path, target: Path) -> None:
    """A zstd file, as far as it is whole."""
    room = shutil.disk_usage(target.parent).free - MIN_FREE_DISK_BYTES
    with source.open("rb") as packed, target.open("xb") as unpacked, suppress(zstandard.ZstdError):
        stream = _open_zstd(packed)
        while piece := stream.read(PIECE_BYTES):
            if unpacked.tell() + len(piece) > room:
                raise InputError(
                    "It unpacks to more than the temporary folder has room for. "
                    "Set TMPDIR to a folder on a larger disk."
                )
            unpacked.write(piece)
