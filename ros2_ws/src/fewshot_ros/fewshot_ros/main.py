"""The three executables. SIGINT or SIGTERM ends each within two seconds, whatever it is doing.

Each takes the signals over first, and only then does its slow imports, which start threads.
"""

import os
import signal
import time
from threading import Event, Thread

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SHUTDOWN_TIMEOUT = 1.4  # seconds for a tidy end; the library loses nothing by an abrupt one


def radar() -> None:
    stopping = _stop_on_signal()
    from fewshot_ros.common.node import spin
    from fewshot_ros.radar.node import RadarNode

    spin(RadarNode, stopping)


def gestures() -> None:
    stopping = _stop_on_signal()
    from fewshot_ros.common.node import spin
    from fewshot_ros.gestures.node import GesturesNode

    spin(GesturesNode, stopping)


def segmentation() -> None:
    stopping = _stop_on_signal()
    from fewshot_ros.common.node import spin
    from fewshot_ros.segmentation.node import SegmentationNode

    spin(SegmentationNode, stopping)


def _stop_on_signal() -> Event:
    stopping = Event()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    Thread(target=_await_signal, args=[stopping], daemon=True).start()
    return stopping


def _await_signal(stopping: Event) -> None:
    signal.sigwait(STOP_SIGNALS)
    stopping.set()
    time.sleep(SHUTDOWN_TIMEOUT)
    os._exit(0)
