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
from fewshot_core.radar.profile import COMMAND_BAUD, DATA_BAUD
from fewshot_core.simulate.firmware import Firmware
from fewshot_core.simulate.frames import encode_frame

NO_POINTS = np.empty((0, 4))
IDLE_POLL_S = 0.01
MAX_POLL_S = 0.05
REPLY_TIMEOUT_S = 0.2
PLAYED_FRAME_TIMEOUT_S = 1.0
GARBLING_MASK = 0xA5
INPUT_SPEED = 4  # its place in a terminal's attributes


class _Port:
    """A pty under a steady name. Like a UART, it gives noise to a reader at another baud rate."""

    def __init__(self, link: Path, baud: int | None) -> None:
        self._link = link
        self._speed = getattr(termios, f"B{baud}", None)
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._slave))

    def write(self, data: bytes, timeout: float) -> None:
        """Bytes that nobody reads in time are lost."""
        if self._speed and termios.tcgetattr(self._slave)[INPUT_SPEED] != self._speed:
            data = bytes(byte ^ GARBLING_MASK for byte in data)
        while data and self._is_writable(timeout):
            with suppress(BlockingIOError):
                written = os.write(self.master, data)
                data = data[written:]

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self.master)
        os.close(self._slave)

    def _is_writable(self, timeout: float) -> bool:
        _, writable, _ = select.select([], [self.master], [], timeout)
        return bool(writable)


class EmulatedBoard:
    """A context manager. While it streams, it sends what it is to play, and else empty frames."""

    def __init__(
        self,
        folder: Path,
        period: float = 0.1,
        single_port: bool = False,
        firmware: Firmware | None = None,
    ) -> None:
        self.command_port = str(folder / "command")
        self.data_port = self.command_port if single_port else str(folder / "data")
        self.period = period
        self.firmware = firmware or Firmware()
        self.data_baud = DATA_BAUD
        self.sends_empty_frames = True
        self._queue: deque[Floats | bytes] = deque()
        self._unplugged = threading.Event()
        self._thread = threading.Thread()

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
        if self.data_port == self.command_port:
            command = _Port(Path(self.command_port), baud=None)
            data = command
        else:
            command = _Port(Path(self.command_port), COMMAND_BAUD)
            data = _Port(Path(self.data_port), self.data_baud)
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._run, args=(command, data), daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """The board loses power, and with it its configuration."""
        if self._thread.is_alive():
            self._unplugged.set()
            self._thread.join()
            self.firmware = Firmware(self.firmware.strict)

    @property
    def _has_frames(self) -> bool:
        return self.firmware.streaming and (self.playing or self.sends_empty_frames)

    def _run(self, command: _Port, data: _Port) -> None:
        number = 0
        due = time.monotonic()
        while not self._unplugged.is_set():
            had_frames = self._has_frames
            until_due = max(0, due - time.monotonic())
            timeout = min(until_due, MAX_POLL_S) if had_frames else IDLE_POLL_S
            self._answer_commands(command, data, timeout)
            if not (had_frames and self.firmware.streaming):
                due = time.monotonic() + self.period
            elif time.monotonic() >= due:
                number += 1
                due += self.period
                self._send_frame(data, number)
        for port in {command, data}:
            port.close()

    def _answer_commands(self, command: _Port, data: _Port, timeout: float) -> None:
        """What is typed on the data port is read and dropped."""
        readable, _, _ = select.select({command.master, data.master}, [], [], timeout)
        for master in readable:
            typed = os.read(master, 4096)
            if master == command.master:
                command.write(self.firmware.take(typed), REPLY_TIMEOUT_S)

    def _send_frame(self, data: _Port, number: int) -> None:
        if not self._queue:
            data.write(encode_frame(number, NO_POINTS), timeout=0)
            return
        frame = self._queue[0]
        if not isinstance(frame, bytes):
            frame = encode_frame(number, frame)
        data.write(frame, PLAYED_FRAME_TIMEOUT_S)
        self._queue.popleft()  # only now, so that `playing` holds until all is sent
