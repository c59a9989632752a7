"""Message stamps as numbers."""

from typing import Any


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)
