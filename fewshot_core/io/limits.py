"""How large a cloud may be. Readers ask before they decode, as a few bytes can claim any size."""

from fewshot_core.errors import InputError

MOST_POINTS, MOST_PIXELS = 20_000_000, 20_000_000
MOST_BYTES = 2_000_000_000  # of one cloud, after decompression


def check_points(count: int, size: int = 0) -> None:
    if count > MOST_POINTS:
        raise InputError(
            f"The cloud has {count:,} points; the limit is {MOST_POINTS:,}. Thin it or cut it."
        )
    if size > MOST_BYTES:
        raise InputError(
            f"The cloud takes {size:,} bytes; the limit is {MOST_BYTES:,}. Cut it, or drop some fields."
        )


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(
            f"An image is {width} x {height}; the limit is {MOST_PIXELS:,} pixels. Lower its resolution."
        )
