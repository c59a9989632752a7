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
from fewshot_core.radar.profile_check import overrun_warning
from fewshot_core.settings import Settings

MAX_READ_BYTES = 1 << 20
MIN_GARBAGE_BYTES = 64  # fewer may be an acknowledgement or a prompt
MIN_STALL_PERIODS = 3
STOP_TIMEOUT_S = 0.5
MAX_PROBE_TIME_S = 1.0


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
        profile = decoder.profile
        self._settings = settings
        self._decoder = decoder
        self._stopping = stopping or Event()
        self._profile_to_send = profile if settings.configure else None
        self._stall_time = settings.stall_time
        self._baud = settings.data_baud or DATA_BAUD
        if profile:
            self._stall_time = max(settings.stall_time, MIN_STALL_PERIODS * profile.period)
            self._baud = settings.data_baud or profile.data_baud
        self._ports = _choose_ports(settings, profile)
        self._cleanup = ExitStack()
        self._probed_bytes = bytearray()  # read while connecting, and not yet decoded
        self._last_frame_time = 0.0
        self._bytes_since_frame = 0
        self.summary = f"listening to {self._ports.data}"

    def __enter__(self) -> "RadarLink":
        with ExitStack() as cleanup, self._unplugs_explained():
            self._cleanup = cleanup
            self._data = cleanup.enter_context(open_port(self._ports.data, self._baud))
            if self._profile_to_send:
                self._start(self._profile_to_send)
            self._cleanup = cleanup.pop_all()
        self._note_frame()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def read(self) -> tuple[bytes, list[RadarFrame]]:
        """All that has arrived, after a short wait for it: the raw bytes and their frames."""
        with self._unplugs_explained():
            data = bytes(self._probed_bytes) + self._drain()
        self._probed_bytes.clear()
        frames = self._decoder.feed(data) if data else self._decoder.flush()
        self._bytes_since_frame += len(data)
        if frames:
            self._note_frame()
        elif time.monotonic() - self._last_frame_time > self._stall_time:
            raise RadarError(self._why_no_frames())
        return data, frames

    def _note_frame(self) -> None:
        self._last_frame_time = time.monotonic()
        self._bytes_since_frame = 0

    def _start(self, profile: Profile) -> None:
        # The people-tracking firmware hangs when it is configured twice.
        if profile.tracks_people and self._is_streaming():
            self.summary += ": the board was streaming already; reset it to apply a changed profile"
            return
        console = self._find_console()
        if console:
            self._send_profile(console, profile)
            self.summary += f": {console.firmware}"
        elif self._is_streaming():
            self.summary += f": {self._ports.command} does not answer, so the profile was not sent"
        else:
            raise RadarError(self._why_no_console())

    def _send_profile(self, console: Console, profile: Profile) -> None:
        console.ask_version()
        *settings, start = profile.script()
        for command in settings:
            console.send(command)
        if self._settings.stop_on_exit:
            self._cleanup.callback(self._stop_sensor, profile)
        self._probed_bytes.clear()
        self._data.reset_input_buffer()
        console.send(start)

    def _find_console(self) -> Console | None:
        bauds = [COMMAND_BAUD]
        if self._ports.are_one:
            self._command = self._data
            if self._baud != COMMAND_BAUD:  # it keeps its last profile's rate until it is reset
                bauds.append(self._baud)
        else:
            port = open_port(self._ports.command, COMMAND_BAUD)
            self._command = self._cleanup.enter_context(port)
        console = Console(self._command, self._stopping)
        for baud in bauds:
            self._command.baudrate = baud
            if console.greet():
                return console
        return None

    def _stop_sensor(self, profile: Profile) -> None:
        stop, *_ = profile.script()
        with suppress(RadarError, OSError, termios.error):  # an unplugged board has stopped already
            Console(self._command, Event()).send(stop, STOP_TIMEOUT_S)

    def _is_streaming(self) -> bool:
        probe = FrameDecoder()
        deadline = time.monotonic() + min(self._stall_time, MAX_PROBE_TIME_S)
        while time.monotonic() < deadline and not self._stopping.is_set():
            data = self._drain()
            self._probed_bytes += data
            if probe.feed(data):
                return True
        return False

    def _drain(self) -> bytes:
        data = bytearray(self._data.read(1))
        while self._data.in_waiting and len(data) < MAX_READ_BYTES:
            data += self._data.read(self._data.in_waiting)
        return bytes(data)

    def _are_ports_swapped(self) -> bool:
        self._data.baudrate = COMMAND_BAUD
        return not self._ports.are_one and Console(self._data, self._stopping).greet()

    def _why_no_console(self) -> str:
        command = self._ports.command
        data = self._ports.data
        if self._are_ports_swapped():
            return f"The ports are swapped. Set command_port to {data} and data_port to {command}."
        return (
            f"Nothing answers on {command}. The board may be in flashing mode: set its SOP switches"
            " to functional mode and reset it. If they are set so, its firmware hangs or is"
            " missing, or this is another device's port."
        )

    def _why_no_frames(self) -> str:
        port = self._ports.data
        waited = f"{self._stall_time:g} s"
        if self._bytes_since_frame >= MIN_GARBAGE_BYTES:
            return (
                f"{port} gave {self._bytes_since_frame} bytes in {waited} but no frame, so the baud"
                f" rate is probably wrong. It is read at {self._baud}; set data_baud to the"
                " firmware's."
            )
        silence = f"No frame came on {port} for {waited}."
        if self._profile_to_send:
            overrun = overrun_warning(self._profile_to_send, self._baud)
            cause = f"The board has stalled, or this is not its data port. {overrun}"
            return f"{silence} {cause.strip()}"
        with self._unplugs_explained():
            if self._ports.command and self._are_ports_swapped():
                return self._why_no_console()
        return f"{silence} The board is not streaming: give a profile that starts it."

    @contextmanager
    def _unplugs_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            raise RadarError(
                f"The board on {self._ports.data} is gone ({error}). Check its cable and power."
            ) from error


def _choose_ports(settings: LinkSettings, profile: Profile | None) -> Ports:
    command = settings.command_port
    data = settings.data_port
    if not command and not data:
        found = find_ports()
        command = found.command
        data = found.data
    if profile and profile.single_port:
        return Ports(command or data, command or data)
    if profile and settings.configure and not (command and data):
        raise RadarError(
            "This board has two ports. Give both command_port and data_port, or neither."
        )
    return Ports(command, data or command)
