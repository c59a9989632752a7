"""RVL, the fast depth codec of compressed_depth_image_transport (Wilson, ISS 2017).

The image is a series of runs: a number of zeros, a number of non-zeros, and for each non-zero
pixel its difference to the one before.
"""

import struct

import numpy as np

from fewshot_core.arrays import Array, Ints
from fewshot_core.io.limits import check_pixels

SIZE_HEADER = struct.Struct("<II")  # width, height
WORD_BYTES = 4
VALUE_BITS = 3  # of each nibble; its top bit says that the number goes on
MORE_FOLLOWS = 1 << VALUE_BITS
MAX_NIBBLES_PER_NUMBER = 11  # of 32 bits


def decode_rvl(data: bytes) -> Array:
    """[H, W] uint16. Raises ValueError if the data is damaged."""
    if len(data) < SIZE_HEADER.size + WORD_BYTES:
        raise ValueError("too short")
    width, height = SIZE_HEADER.unpack_from(data)
    check_pixels(width, height)
    numbers = _variable_length_numbers(data[SIZE_HEADER.size :])
    run_starts, run_lengths = _runs(numbers, width * height)

    is_difference = np.ones(len(numbers), bool)
    is_difference[run_starts] = False
    is_difference[run_starts + 1] = False
    is_nonzero = np.repeat(np.tile([False, True], len(run_starts)), run_lengths)
    zigzag = numbers[is_difference][: np.count_nonzero(is_nonzero)]
    differences = (zigzag >> 1) ^ -(zigzag & 1)

    pixels = np.zeros(width * height, np.uint16)
    pixels[is_nonzero] = np.cumsum(differences).astype(np.uint16)
    return pixels.reshape(height, width)


def _variable_length_numbers(data: bytes) -> Ints:
    """Nibbles fill each 32-bit word from the top. A number's lowest bits come first."""
    words = np.frombuffer(data, "<u4", count=len(data) // WORD_BYTES)
    octets = words.astype(">u4").view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 0xF]).ravel()

    ends = np.flatnonzero(nibbles < MORE_FOLLOWS)
    lengths = np.diff(ends, prepend=-1)
    if not len(ends) or lengths.max() > MAX_NIBBLES_PER_NUMBER:
        raise ValueError("a number does not end")
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > back)
        lower_bits = nibbles[ends[longer] - back] - MORE_FOLLOWS
        numbers[longer] = (numbers[longer] << VALUE_BITS) | lower_bits
    return numbers


def _runs(numbers: Ints, pixel_count: int) -> tuple[Ints, list[int]]:
    """Where each run starts in `numbers`, and the lengths of zeros and non-zeros in turn."""
    starts = []
    lengths = []
    position = 0
    remaining = pixel_count
    while remaining > 0 and position + 2 <= len(numbers):
        zeros, nonzeros = numbers[position : position + 2].tolist()
        if zeros + nonzeros == 0:
            break
        starts.append(position)
        lengths += [zeros, nonzeros]
        position += 2 + nonzeros
        remaining -= zeros + nonzeros
    if not starts or remaining != 0 or position > len(numbers):
        raise ValueError("the runs do not fill the image")
    return np.array(starts), lengths
