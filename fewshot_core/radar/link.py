"""One connection to a board: open its ports, send the profile, read frames."""

import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event

from pydantic import Field

from fewshot_core.errors import RadarError
from fewshot_core.radar.console import Console
from fewshot_core.radar.decoder import FrameDecoder, RadarFrame
from fewshot_core.radar.ports import Ports, find_ports, open_port
from fewshot_core.radar.profile import COMMAND_BAUD, DATA_BAUD, Profile
from fewshot_core.settings import Settings

LARGEST_READ = 1 << 20
FEWEST_STRAY_BYTES = 64  # fewer may be an acknowledgement or a prompt


class LinkSettings(Settings):
    command_port: str = Field(
        "", description="Serial port for commands. Empty: find the board on USB."
    )
    data_port: str = Field(
        "", description="Serial port for frames. Empty: find it, or none on a single-port board."
    )
    data_baud: int = Field(
        0, ge=0, le=12_500_000, description="Rate of the data port. 0: as the profile says."
    )
    configure: bool = Field(
        True, description="Send the profile. False: only listen to a board that is streaming."
    )
    stop_on_exit: bool = Field(
        True, description="Stop the sensor on exit, if this driver started it."
    )
    stall_time: float = Field(
        2.0, ge=0.1, le=600, description="Seconds without a frame before reconnecting."
    )


class RadarLink:
    """A context manager. Every failure is a RadarError that names its cause."""

    def __init__(
        self, settings: LinkSettings, decoder: FrameDecoder, stopping: Event | None = None
    ) -> None:
        self._settings, self._decoder, self._stopping = settings, decoder, stopping or Event()
        self._profile = decoder.profile if settings.configure else None
        self._patience = max(
            settings.stall_time, 3 * decoder.profile.period if decoder.profile else 0
        )
        self._baud = settings.data_baud or (
            decoder.profile.data_baud if decoder.profile else DATA_BAUD
        )
        self._ports = _choose_ports(settings, decoder.profile)
        self._held, self._early = ExitStack(), bytearray()
        self.summary = f"listening to {self._ports.data}"

    def __enter__(self) -> "RadarLink":
        with ExitStack() as held, self._unplugs_explained():
            self._held = held
            self._data = held.enter_context(open_port(self._ports.data, self._baud))
            if self._profile:
                self._start(self._profile)
            self._held = held.pop_all()
        self._last_frame, self._stray_bytes = time.monotonic(), 0
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def read(self) -> tuple[bytes, list[RadarFrame]]:
        """All that has arrived, after a short wait for it: the raw bytes and their frames."""
        with self._unplugs_explained():
            data = bytes(self._early) + self._drain()
        self._early.clear()
        frames = self._decoder.feed(data) if data else self._decoder.flush()
        self._stray_bytes += len(data)
        if frames:
            self._last_frame, self._stray_bytes = time.monotonic(), 0
        elif time.monotonic() - self._last_frame > self._patience:
            raise RadarError(self._why_no_frames())
        return data, frames

    def _start(self, profile: Profile) -> None:
        if (
            profile.tracks_people and self._is_streaming()
        ):  # this firmware hangs when it is configured twice
            self.summary += ": the board was streaming already; reset it to apply a changed profile"
            return
        console = self._find_console()
        if console is None and self._is_streaming():
            self.summary += f": {self._ports.command} does not answer, so the profile was not sent"
            return
        if console is None:
            raise RadarError(self._why_no_console())
        console.ask_version()
        *settings, start = profile.script()
        for command in settings:
            console.send(command)
        if self._settings.stop_on_exit:
            self._held.callback(self._stop_sensor, profile)
        self._early.clear()
        self._data.reset_input_buffer()
        console.send(start)
        self.summary += f": {console.firmware}"

    def _find_console(self) -> Console | None:
        shared = self._ports.command == self._ports.data
        self._command = (
            self._data
            if shared
            else self._held.enter_context(open_port(self._ports.command, COMMAND_BAUD))
        )
        console = Console(self._command, self._stopping)
        # A single-port board keeps the rate of its last profile until it is reset.
        for baud in dict.fromkeys([COMMAND_BAUD, self._baud if shared else COMMAND_BAUD]):
            self._command.baudrate = baud
            if console.greet():
                return console
        return None

    def _stop_sensor(self, profile: Profile) -> None:
        with suppress(RadarError, OSError, termios.error):  # an unplugged board has stopped already
            Console(self._command, Event()).send(profile.script()[0], patience=0.5)

    def _is_streaming(self) -> bool:
        probe, deadline = FrameDecoder(), time.monotonic() + min(self._patience, 1.0)
        while (
            not probe.counts.frames and time.monotonic() < deadline and not self._stopping.is_set()
        ):
            self._early += (data := self._drain())
            probe.feed(data)
        return probe.counts.frames > 0

    def _drain(self) -> bytes:
        data = bytearray(self._data.read(1))
        while (waiting := self._data.in_waiting) and len(data) < LARGEST_READ:
            data += self._data.read(waiting)
        return bytes(data)

    def _data_port_has_console(self) -> bool:
        self._data.baudrate = COMMAND_BAUD
        return (
            self._ports.command != self._ports.data and Console(self._data, self._stopping).greet()
        )

    def _why_no_console(self) -> str:
        command, data = self._ports.command, self._ports.data
        if self._data_port_has_console():
            return f"The ports are swapped. Set command_port to {data} and data_port to {command}."
        return (
            f"Nothing answers on {command}. The board may be in flashing mode: set its SOP switches to functional "
            "mode and reset it. If they are set so, its firmware hangs or is missing, or this is another device's port."
        )

    def _why_no_frames(self) -> str:
        port, seconds = self._ports.data, f"{self._patience:g} s"
        if self._stray_bytes >= FEWEST_STRAY_BYTES:
            return (
                f"{port} gave {self._stray_bytes} bytes in {seconds} but no frame, so the baud rate is probably wrong. "
                f"It is read at {self._baud}; set data_baud to the firmware's."
            )
        if self._profile:
            return f"No frame came on {port} for {seconds}. The board has stalled, or this is not its data port."
        with self._unplugs_explained():
            if self._ports.command and self._data_port_has_console():
                return self._why_no_console()
        return f"No frame came on {port} for {seconds}. The board is not streaming: give a profile that starts it."

    @contextmanager
    def _unplugs_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise RadarError(
                f"The board on {self._ports.data} is gone ({error}). Check its cable and power."
            ) from error


def _choose_ports(settings: LinkSettings, profile: Profile | None) -> Ports:
    command, data = settings.command_port, settings.data_port
    if not command and not data:
        found = find_ports()
        command, data = found.command, found.data
    if profile and profile.single_port:
        return Ports(command or data, command or data)
    if profile and settings.configure and not (command and data):
        raise RadarError(
            "This board has two ports. Give both command_port and data_port, or neither."
        )
    return Ports(command, data or command)
