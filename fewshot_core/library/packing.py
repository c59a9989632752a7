"""An example as the bytes that the library stores: an .npz of plain numbers."""

import io
from zipfile import ZipFile

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError

Example = dict[str, Array]
LARGEST_EXAMPLE = 256_000_000  # bytes, unpacked


def packed(example: Example) -> bytes:
    _check_size(sum(array.nbytes + 1000 for array in example.values()))
    buffer = io.BytesIO()
    np.savez(buffer, **example)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpacked(data: bytes) -> Example:
    """Any error means that the bytes are not an example's. The archive's checksums find a changed bit."""
    with ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        example = {
            name.removesuffix(".npy"): np.lib.format.read_array(
                io.BytesIO(archive.read(name)), allow_pickle=False
            )
            for name in archive.namelist()
        }
    if any(array.dtype.kind not in "buif" for array in example.values()):
        raise InputError("it holds something other than numbers")
    return example


def _check_size(size: int) -> None:
    if size > LARGEST_EXAMPLE:
        raise InputError(
            f"An example takes {size // 10**6} MB; the limit is {LARGEST_EXAMPLE // 10**6}. Cut its cloud."
        )
