"""How large an input may be. Readers ask before they decode, as a few bytes can claim any size."""

from fewshot_core.errors import InputError

MAX_POINTS = 20_000_000
MAX_PIXELS = 20_000_000
MAX_BYTES = 2_000_000_000  # of one cloud, or one chunk of a bag, after decompression


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"The cloud has {count:,} points; the limit is {MAX_POINTS:,}. Thin it or cut it."
        )


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The cloud takes {size:,} bytes; the limit is {MAX_BYTES:,}. "
            "Cut it, or drop some fields."
        )


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"An image is {width} x {height}; the limit is {MAX_PIXELS:,} pixels. "
            "Lower its resolution."
        )
