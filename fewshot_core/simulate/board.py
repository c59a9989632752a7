"""A radar board on pseudo-terminals: it answers commands and sends real frame bytes."""

import os
import select
import termios
import threading
import time
import tty
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.simulate.firmware import Firmware
from fewshot_core.simulate.frames import encode_frame

NO_POINTS = np.empty((0, 4))


class _Port:
    """A pty under a steady name. Like a UART, it gives noise to a reader at another baud rate."""

    def __init__(self, link: Path, baud: int | None) -> None:
        self._link, self._speed = link, getattr(termios, f"B{baud}", None)
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._slave))

    def write(self, data: bytes, patience: float) -> None:
        """Bytes that nobody reads in time are lost."""
        if self._speed and termios.tcgetattr(self._slave)[4] != self._speed:
            data = bytes(byte ^ 0xA5 for byte in data)
        while data and select.select([], [self.master], [], patience)[1]:
            with suppress(BlockingIOError):
                data = data[os.write(self.master, data) :]

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self.master)
        os.close(self._slave)


class EmulatedBoard:
    """A context manager. While it streams it sends what it was given to play, and else empty frames."""

    def __init__(
        self,
        folder: Path,
        period: float = 0.1,
        single_port: bool = False,
        firmware: Firmware | None = None,
    ) -> None:
        self.command_port = str(folder / "command")
        self.data_port = self.command_port if single_port else str(folder / "data")
        self.period, self.firmware, self.data_baud = period, firmware or Firmware(), 921_600
        self.sends_empty_frames = True
        self._queue: deque[Floats | bytes] = deque()
        self._unplugged, self._thread = threading.Event(), threading.Thread()

    def __enter__(self) -> "EmulatedBoard":
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    @property
    def playing(self) -> bool:
        return bool(self._queue)

    def play(self, frames: Iterable[Floats | bytes]) -> None:
        """Queue frames: [N, 4] points, or bytes to send as they are."""
        self._queue.extend(frames)

    def plug(self) -> None:
        shared = self.data_port == self.command_port
        command = _Port(Path(self.command_port), None if shared else 115_200)
        data = command if shared else _Port(Path(self.data_port), self.data_baud)
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._run, args=(command, data), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """The board loses power, and with it its configuration."""
        if self._thread.is_alive():
            self._unplugged.set()
            self._thread.join()
            self.firmware = Firmware(self.firmware.strict)

    def _run(self, command: _Port, data: _Port) -> None:
        number, due = 0, time.monotonic()
        while not self._unplugged.is_set():
            busy = self.firmware.streaming and (self._queue or self.sends_empty_frames)
            wait = min(max(0, due - time.monotonic()), 0.05) if busy else 0.01
            for master in select.select({command.master, data.master}, [], [], wait)[0]:
                typed = os.read(master, 4096)
                if master == command.master:
                    command.write(self.firmware.take(typed), patience=0.2)
            if not (busy and self.firmware.streaming):
                due = time.monotonic() + self.period
            elif time.monotonic() >= due:
                frame = self._queue[0] if (queued := bool(self._queue)) else NO_POINTS
                number, due = number + 1, due + self.period
                data.write(
                    frame if isinstance(frame, bytes) else encode_frame(number, frame),
                    patience=float(queued),
                )
                if queued:
                    self._queue.popleft()
        for port in {command, data}:
            port.close()
