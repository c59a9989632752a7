"""An example as the bytes that the library stores: an .npz of plain numbers."""

import io
from zipfile import ZipFile

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError

Example = dict[str, Array]
MEGABYTE = 10**6
MAX_EXAMPLE_BYTES = 256 * MEGABYTE  # unpacked
ARRAY_HEADER_BYTES = 1000  # at most
NUMERIC_DTYPE_KINDS = "buif"


def packed(example: Example) -> bytes:
    _check_size(sum(array.nbytes + ARRAY_HEADER_BYTES for array in example.values()))
    buffer = io.BytesIO()
    np.savez(buffer, **example)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpacked(data: bytes) -> Example:
    """Any error means that the bytes are no example. The archive's checksums find a changed bit."""
    example = {}
    with ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            array = np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
            if array.dtype.kind not in NUMERIC_DTYPE_KINDS:
                raise InputError("it holds something other than numbers")
            example[name.removesuffix(".npy")] = array
    return example


def _check_size(size: int) -> None:
    if size > MAX_EXAMPLE_BYTES:
        raise InputError(
            f"An example takes {size // MEGABYTE} MB; the limit is"
            f" {MAX_EXAMPLE_BYTES // MEGABYTE}. Cut its cloud."
        )
