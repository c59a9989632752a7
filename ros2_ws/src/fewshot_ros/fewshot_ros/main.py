"""The three executables. SIGINT or SIGTERM ends each within two seconds, whatever it is doing."""

import os
import signal
import sys
import time
from importlib import import_module
from threading import Event, Thread

ENDING = (signal.SIGINT, signal.SIGTERM)
GRACE = 1.4  # seconds for a tidy end. The library loses nothing by an abrupt one.


def radar() -> None:
    _run("radar")


def gestures() -> None:
    _run("gestures")


def segmentation() -> None:
    _run("segmentation")


def _run(name: str) -> None:
    signal.pthread_sigmask(
        signal.SIG_BLOCK, ENDING
    )  # before the slow imports, and before any thread starts
    Thread(target=_await_signal, args=[stopping := Event()], daemon=True).start()
    from fewshot_core.errors import FewshotError
    from fewshot_ros.common.node import spin

    try:
        spin(name, getattr(import_module(f"fewshot_ros.{name}.node"), name.title()), stopping)
    except FewshotError as error:
        sys.exit(f"Cannot start: {error}")


def _await_signal(stopping: Event) -> None:
    signal.sigwait(ENDING)
    stopping.set()
    time.sleep(GRACE)
    os._exit(0)
