"""Keeps a signal's exception out of rclpy, which turns it into another one, or loses it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

from fewshot_ros.common.stop import STOP_SIGNALS


@contextmanager
def deferring_signals() -> Iterator[None]:
    """Their handlers run when this ends."""
    if current_thread() is not main_thread():  # the only one that handlers interrupt
        yield
        return
    heard: list[int] = []
    usual = {one: signal.signal(one, lambda one, _: heard.append(one)) for one in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        for one in heard:
            signal.raise_signal(one)
