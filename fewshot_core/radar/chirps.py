"""What a board can measure with the chirps that a profile describes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fewshot_core.errors import InputError
from fewshot_core.radar.commands import Command

LIGHT = 299_792_458.0  # m/s
GIGA, MICRO, MILLI, MHZ_PER_US = 1e9, 1e-6, 1e-3, 1e12


@dataclass(frozen=True)
class Chirps:
    """The chirps of one frame or sub-frame, in SI units."""

    start_frequency: float
    slope: float
    sampling_starts: float  # after the ramp does
    samples: float
    sample_rate: float
    usable_band: float  # the share of the sample rate in which beat frequencies can be told apart
    repeat_time: float  # between two chirps of one transmitter
    repeats: float
    period: float

    @property
    def range_step(self) -> float:
        return LIGHT * self.sample_rate / (2 * self.slope * self.samples)

    @property
    def farthest(self) -> float:
        return LIGHT * self.usable_band * self.sample_rate / (2 * self.slope)

    @property
    def doppler_bins(self) -> int:
        return 1 << (math.ceil(self.repeats) - 1).bit_length()

    @property
    def fastest(self) -> float:
        """Faster radial speeds wrap around."""
        centre = self.start_frequency + self.slope * (
            self.sampling_starts + self.samples / self.sample_rate / 2
        )
        return LIGHT / (4 * centre * self.repeat_time)

    @property
    def velocity_step(self) -> float:
        return 2 * self.fastest / self.doppler_bins


def read_chirps(commands: Sequence[Command], source: str) -> list[Chirps]:
    """One for each sub-frame."""

    def every(name: str) -> list[Command]:
        if found := [command for command in commands if command.name == name]:
            return found
        raise InputError(
            f"{source} has no {name} line. Give a whole chirp profile, with TI's letter case."
        )

    names = {command.name for command in commands}
    if "chirpComnCfg" in names:
        return [
            _low_power(
                every("chirpComnCfg")[-1], every("chirpTimingCfg")[-1], every("frameCfg")[-1]
            )
        ]
    profiles, chirps = every("profileCfg"), every("chirpCfg")
    if "advFrameCfg" in names:
        subframes = sorted({line.number(1): line for line in every("subFrameCfg")}.items())
        return [
            _classic(
                profiles,
                chirps,
                line,
                line.number(3),
                line.positive(4),
                line.positive(5),
                line.positive(10),
            )
            for _, line in subframes
        ]
    frame = every("frameCfg")[-1]
    count = frame.number(2) - frame.number(1) + 1
    return [
        _classic(
            profiles, chirps, frame, frame.number(1), count, frame.positive(3), frame.positive(5)
        )
    ]


def _classic(
    profiles: list[Command],
    chirps: list[Command],
    frame: Command,
    first: float,
    count: float,
    loops: float,
    ms: float,
) -> Chirps:
    used = [
        chirp
        for chirp in chirps
        if count > 0 and chirp.number(1) < first + count and chirp.number(2) >= first
    ]
    if not used:
        raise InputError(
            f"No chirpCfg line defines the chirps of {frame}. Correct its chirp numbers."
        )
    profile = {line.number(1): line for line in profiles}.get(used[0].number(3))
    if profile is None:
        raise InputError(
            f"No profileCfg line has the number that {used[0]} asks for. Correct one of them."
        )
    antennas = 0
    for chirp in used:
        antennas |= int(abs(chirp.number(8)))
    transmitters = min(
        max(antennas.bit_count(), 1), count
    )  # antennas that fire together count as one
    return Chirps(
        start_frequency=profile.positive(2) * GIGA,
        slope=profile.positive(8) * MHZ_PER_US,
        sampling_starts=abs(profile.number(4)) * MICRO,
        samples=profile.positive(10),
        sample_rate=profile.positive(11) / MILLI,
        usable_band=0.8,
        repeat_time=(profile.positive(3) + profile.positive(5)) * MICRO * transmitters,
        repeats=count * loops / transmitters,
        period=ms * MILLI,
    )


def _low_power(common: Command, timing: Command, frame: Command) -> Chirps:
    """The L-SDK samples only the real part, and measures Doppler across bursts when a frame has several."""
    sample_rate, bursts = 100e6 / common.positive(1), frame.positive(4)
    transmitters = 2 if common.number(5) else 1
    chirp_time = (timing.positive(1) + common.positive(6)) * max(frame.number(2), 1)
    return Chirps(
        start_frequency=timing.positive(5) * GIGA,
        slope=timing.positive(4) * MHZ_PER_US,
        sampling_starts=abs(timing.number(2)) / sample_rate,
        samples=common.positive(4),
        sample_rate=sample_rate,
        usable_band=0.4,
        repeat_time=(frame.positive(3) if bursts > 1 else chirp_time * transmitters) * MICRO,
        repeats=bursts if bursts > 1 else frame.positive(1) / transmitters,
        period=frame.positive(5) * MILLI,
    )
