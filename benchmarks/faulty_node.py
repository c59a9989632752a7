"""Runs a node of which some engine calls fail. It takes the node's name, then ROS's arguments."""

import random
import signal
import sys
import time
from typing import Any

from fewshot_ros import main

FAULT_RATE = 0.01  # of the engine calls
FAULT_FREE_TIME = 5.0  # seconds in which the node starts
NODES = {"gestures": main.gestures, "segmentation": main.segmentation}


class FaultySession:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._session = real_session(*arguments, **options)
        self._random = random.Random(0)
        self._faulty_from = time.monotonic() + FAULT_FREE_TIME

    def run(self, *arguments: Any, **options: Any) -> Any:
        if time.monotonic() > self._faulty_from and self._random.random() < FAULT_RATE:
            raise RuntimeError("an injected fault")
        return self._session.run(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)


if __name__ == "__main__":
    # As the node does, before an import starts a thread.
    signal.pthread_sigmask(signal.SIG_BLOCK, main.STOP_SIGNALS)
    import fewshot_core.runtime  # noqa: F401, I001 (it must precede onnxruntime)
    import onnxruntime

    real_session = onnxruntime.InferenceSession
    onnxruntime.InferenceSession = FaultySession
    NODES[sys.argv[1]]()
