"""A chirp profile: the commands to send, and what the board will then measure."""

import math
from dataclasses import dataclass
from pathlib import Path

from fewshot_core.radar.chirps import Chirps, read_chirps
from fewshot_core.radar.commands import Command, read_commands

COMMAND_BAUD = 115_200
DATA_BAUD = 921_600
START_AND_STOP_COMMANDS = ("sensorStop", "flushCfg", "sensorStart")


@dataclass(frozen=True)
class Profile:
    commands: tuple[Command, ...]
    subframes: tuple[Chirps, ...]

    def find(self, name: str) -> Command | None:
        """The last line of this name, which is the one in force."""
        lines = self.find_all(name)
        return lines[-1] if lines else None

    def find_all(self, name: str) -> list[Command]:
        return [command for command in self.commands if command.name == name]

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
        if line:
            return math.ceil(line.positive(1))
        return COMMAND_BAUD if self.single_port else DATA_BAUD

    def max_range(self, chirps: Chirps) -> float:
        """What the chirps reach, or the profile's own range limit if that is nearer."""
        limits = [line.number(4) for line in self.find_all("cfarFovCfg") if line.number(2) == 0]
        limits += [line.number(2) for line in self.find_all("rangeSelCfg")]
        return min([chirps.max_range, *limits[-1:]])

    def script(self) -> list[Command]:
        """What to send: a stop first and a start last, whether or not the file has them."""
        settings = [line for line in self.commands if line.name not in START_AND_STOP_COMMANDS]
        own_start = self.find("sensorStart")
        if self.single_port:
            return [Command("sensorStop 0"), *settings, own_start or Command("sensorStart 0 0 0 0")]
        # The file's own may be 'sensorStart 0', which would ignore all that was just sent.
        start = Command("sensorStart", own_start.origin) if own_start else Command("sensorStart")
        return [Command("sensorStop"), Command("flushCfg"), *settings, start]


def read_profile(path: str | Path) -> Profile:
    commands = read_commands(Path(path).expanduser())
    return Profile(tuple(commands), tuple(read_chirps(commands, str(path))))
