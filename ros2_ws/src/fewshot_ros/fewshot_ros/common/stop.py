"""A signal ends a node within two seconds, unless a call is still to be answered."""

import os
import signal
import time
from collections.abc import Collection
from threading import Event, Thread

from fewshot_ros.common.dds import free_own_segment

SHUTDOWN_TIMEOUT = 1.4  # seconds for a tidy end; the library loses nothing by an abrupt one


class Stop:
    """Takes the signals over. Make it before any other thread starts."""

    def __init__(self, signals: Collection[signal.Signals]) -> None:
        self.requested = Event()
        self._deadline = 0.0
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        Thread(target=self._await_signal, args=[signals], daemon=True).start()

    def postpone(self) -> None:
        """The time for a tidy end starts anew."""
        self._deadline = time.monotonic() + SHUTDOWN_TIMEOUT

    def _await_signal(self, signals: Collection[signal.Signals]) -> None:
        signal.sigwait(signals)
        self.postpone()
        self.requested.set()
        while (remaining := self._deadline - time.monotonic()) > 0:
            time.sleep(remaining)
        free_own_segment()
        os._exit(0)
