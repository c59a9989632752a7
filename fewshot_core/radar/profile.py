"""A chirp profile: the commands to send, and what the board will then measure and transmit."""

import math
from dataclasses import dataclass
from pathlib import Path

from fewshot_core.radar.chirps import Chirps, read_chirps
from fewshot_core.radar.commands import Command, read_commands

COMMAND_BAUD, DATA_BAUD = 115_200, 921_600
BITS_PER_BYTE = 10
BUSY_FRAME = 64  # points; as many as a gesture gives


@dataclass(frozen=True)
class Profile:
    commands: tuple[Command, ...]
    subframes: tuple[Chirps, ...]

    def find(self, name: str) -> Command | None:
        return next((command for command in reversed(self.commands) if command.name == name), None)

    @property
    def period(self) -> float:
        return sum(chirps.period for chirps in self.subframes)

    @property
    def single_port(self) -> bool:
        """The L-SDK's boards send their frames on the command port."""
        return self.find("chirpComnCfg") is not None

    @property
    def tracks_people(self) -> bool:
        return self.find("trackingCfg") is not None and not self.single_port

    @property
    def data_baud(self) -> int:
        line = self.find("baudRate" if self.single_port else "configDataPort")
        return (
            math.ceil(line.positive(1)) if line else COMMAND_BAUD if self.single_port else DATA_BAUD
        )

    @property
    def serial_load(self) -> float:
        """The share of the data port's capacity that frames of BUSY_FRAME points take."""
        return (
            sum(map(self._frame_bytes, self.subframes))
            * BITS_PER_BYTE
            / self.period
            / self.data_baud
        )

    def script(self) -> list[Command]:
        """What to send: a stop first and a start last, whether or not the file has them."""
        opening = ["sensorStop 0"] if self.single_port else ["sensorStop", "flushCfg"]
        start = self.find("sensorStart")
        if (
            start is None or not self.single_port
        ):  # 'sensorStart 0' would ignore all that was just sent
            start = Command(
                "sensorStart 0 0 0 0" if self.single_port else "sensorStart",
                (start or Command("")).origin,
            )
        settings = [
            line
            for line in self.commands
            if line.name not in ("sensorStop", "flushCfg", "sensorStart")
        ]
        return [*map(Command, opening), *settings, start]

    def unfit_for_gestures(self) -> list[str]:
        """Each way in which this profile is worse than the radars that the gesture model knows."""
        chirps, clutter, faults = self.subframes[0], self.find("clutterRemoval"), []
        if self.period > 0.112:
            faults.append(
                f"{1 / self.period:.1f} frames a second are too few: use 10 to 30 (frameCfg)"
            )
        if chirps.max_velocity < 2.5:
            faults.append(
                f"speeds over {chirps.max_velocity:.1f} m/s wrap around, and arms reach 3: shorten the chirps"
            )
        if chirps.velocity_step > 0.45:
            faults.append(
                f"velocity comes in steps of {chirps.velocity_step:.2f} m/s: add loops to reach 0.36"
            )
        if chirps.range_step > 0.1:
            faults.append(
                f"range comes in steps of {chirps.range_step:.2f} m: widen the sweep to reach 0.05"
            )
        if self._farthest(chirps) < 2:
            faults.append(
                f"it sees only {self._farthest(chirps):.1f} m far, and people stand at 1 to 4 m"
            )
        if clutter and clutter.arguments[-1:] == ["0"]:
            faults.append("still objects crowd out the arms: set clutterRemoval to 1")
        if self._monitored()[:1] == [False]:
            faults.append("it sends no points: turn them on in guiMonitor")
        if self.serial_load > 0.8:
            faults.append(
                f"it needs {self.serial_load:.0%} of the serial port: send only points (guiMonitor)"
            )
        return faults

    def describe(self) -> list[str]:
        measured = [
            f"range up to {self._farthest(chirps):.1f} m in steps of {chirps.range_step:.3f} m, "
            f"velocity up to {chirps.max_velocity:.2f} m/s either way in steps of {chirps.velocity_step:.3f} m/s"
            for chirps in self.subframes
        ]
        load = f"{self.serial_load:.0%} of {self.data_baud} baud at {BUSY_FRAME} points a frame"
        return [*measured, f"{1 / self.period:.1f} frames a second, {load}"]

    def _farthest(self, chirps: Chirps) -> float:
        gates = [
            line.number(4)
            for line in self.commands
            if line.name == "cfarFovCfg" and line.number(2) == 0
        ]
        gates += [line.number(2) for line in self.commands if line.name == "rangeSelCfg"]
        return min([chirps.max_range, *gates[-1:]])

    def _monitored(self) -> list[bool]:
        """guiMonitor's switches: points, range profile, noise profile, azimuth map, Doppler map."""
        line = self.find("guiMonitor")
        has_subframe = line is not None and len(line.arguments) == 7 and not self.single_port
        return [word != "0" for word in line.arguments[has_subframe:]] if line else []

    def _frame_bytes(self, chirps: Chirps) -> float:
        bins = 1 << (math.ceil(chirps.samples) - 1).bit_length()
        extras = [2 * bins, 2 * bins, 4 * 8 * bins, 2 * bins * chirps.doppler_bins]
        point = 8 if self.tracks_people else 10 if self.single_port else 20
        return (
            96
            + point * BUSY_FRAME
            + sum(size for size, on in zip(extras, self._monitored()[1:], strict=False) if on)
        )


def read_profile(path: str | Path) -> Profile:
    commands = read_commands(Path(path).expanduser())
    return Profile(tuple(commands), tuple(read_chirps(commands, str(path))))
