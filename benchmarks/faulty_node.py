"""Runs a node of which about every hundredth engine call fails. It takes the node's name, then ROS's arguments."""

import random
import signal
import sys
import time
from typing import Any

from fewshot_ros import main

GRACE = 5.0  # seconds in which the node starts


class FaultySession:
    def __init__(self, *arguments: Any) -> None:
        self._session = real_session(*arguments)
        self._random = random.Random(0)
        self._made = time.monotonic()

    def __getattr__(self, name: str) -> Any:
        if name == "run" and time.monotonic() > self._made + GRACE and self._random.random() < 0.01:
            raise RuntimeError("an injected fault")
        return getattr(self._session, name)


if __name__ == "__main__":
    signal.pthread_sigmask(
        signal.SIG_BLOCK, main.ENDING
    )  # as the node does, before an import starts a thread
    import onnxruntime

    real_session, onnxruntime.InferenceSession = onnxruntime.InferenceSession, FaultySession
    getattr(main, sys.argv[1])()
