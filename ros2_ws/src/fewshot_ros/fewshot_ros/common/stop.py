"""A signal ends a node within two seconds, unless a call is still to be answered."""

import os
import signal
import time
from collections.abc import Callable, Collection
from threading import Event, Thread

from fewshot_ros.common.dds import free_own_segment

SHUTDOWN_TIMEOUT = 1.4  # seconds for a tidy end; the library loses nothing by an abrupt one
LAST_CALL_TIMEOUT = 7.0  # seconds; ros2 launch and our systemd unit kill a node after 10
POLL_PERIOD = 0.05  # seconds


class Stop:
    """Takes the signals over. Make it before any other thread starts."""

    def __init__(self, signals: Collection[signal.Signals]) -> None:
        self.requested = Event()
        self.is_answering: Callable[[], bool] = lambda: False
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        Thread(target=self._await_signal, args=[signals], daemon=True).start()

    def _await_signal(self, signals: Collection[signal.Signals]) -> None:
        """It asks for itself, as the executor may be waiting for a call in a cleanup."""
        signal.sigwait(signals)
        signalled_at = busy_at = time.monotonic()
        self.requested.set()
        while (now := time.monotonic()) < busy_at + SHUTDOWN_TIMEOUT:
            if self.is_answering() and now < signalled_at + LAST_CALL_TIMEOUT:
                busy_at = now
            time.sleep(POLL_PERIOD)
        free_own_segment()
        os._exit(0)
