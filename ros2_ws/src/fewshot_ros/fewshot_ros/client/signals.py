"""Keeps a signal's exception out of rclpy, which turns it into another one, or loses it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def deferring_signals() -> Iterator[None]:
    """A signal that would end the program is handled only after this block."""
    if current_thread() is not main_thread():  # the only one that handlers interrupt
        yield
        return
    heard: list[int] = []

    def note(number: int, _: object) -> None:
        heard.append(number)

    usual = {one: signal.signal(one, note) for one in ENDING_SIGNALS}
    try:
        yield
    finally:
        for one, handler in usual.items():
            signal.signal(one, handler)
        for number in heard:
            signal.raise_signal(number)
