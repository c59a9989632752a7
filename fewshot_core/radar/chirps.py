"""What a board can measure with the chirps that a profile describes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.constants import giga, kilo, mega, micro, milli, speed_of_light

from fewshot_core.errors import InputError
from fewshot_core.radar.commands import Command

MHZ_PER_MICROSECOND = mega / micro
LOW_POWER_ADC_CLOCK_HZ = 100e6
# The share of the sample rate in which beat frequencies can be told apart.
USABLE_BAND_OF_COMPLEX_SAMPLES = 0.8
USABLE_BAND_OF_REAL_SAMPLES = 0.4


@dataclass(frozen=True)
class Chirps:
    """The chirps of one frame or sub-frame, in SI units."""

    start_frequency: float
    slope: float
    adc_start_time: float  # after the start of the ramp
    samples: float
    sample_rate: float
    usable_band: float
    repeat_time: float  # between two chirps of one transmitter
    repeats: float
    transmitters: float
    period: float

    @property
    def range_step(self) -> float:
        return speed_of_light * self.sample_rate / (2 * self.slope * self.samples)

    @property
    def max_range(self) -> float:
        return speed_of_light * self.usable_band * self.sample_rate / (2 * self.slope)

    @property
    def max_velocity(self) -> float:
        """Faster radial speeds wrap around."""
        middle_of_sampling = self.adc_start_time + self.samples / self.sample_rate / 2
        centre_frequency = self.start_frequency + self.slope * middle_of_sampling
        return speed_of_light / (4 * centre_frequency * self.repeat_time)

    @property
    def velocity_step(self) -> float:
        return 2 * self.max_velocity / self.doppler_bins

    @property
    def range_bins(self) -> int:
        return _next_power_of_two(self.samples)

    @property
    def doppler_bins(self) -> int:
        return _next_power_of_two(self.repeats)


class _FrameLayout(NamedTuple):
    line: Command
    first_chirp: float
    chirps_per_loop: float
    loops: float
    period_ms: float


def read_chirps(commands: Sequence[Command], source: str) -> list[Chirps]:
    """One for each sub-frame."""

    def every(name: str) -> list[Command]:
        found = [command for command in commands if command.name == name]
        if not found:
            raise InputError(
                f"{source} has no {name} line. Give a whole chirp profile, with TI's letter case."
            )
        return found

    names = {command.name for command in commands}
    if "chirpComnCfg" in names:
        common = every("chirpComnCfg")[-1]
        timing = every("chirpTimingCfg")[-1]
        return [_low_power_chirps(common, timing, every("frameCfg")[-1])]

    profiles = every("profileCfg")
    chirps = every("chirpCfg")
    if "advFrameCfg" in names:
        layouts = _subframe_layouts(every("subFrameCfg"))
    else:
        layouts = [_frame_layout(every("frameCfg")[-1])]
    return [_sdk_chirps(profiles, chirps, layout) for layout in layouts]


def _frame_layout(line: Command) -> _FrameLayout:
    first_chirp = line.number(1)
    last_chirp = line.number(2)
    return _FrameLayout(
        line,
        first_chirp,
        chirps_per_loop=last_chirp - first_chirp + 1,
        loops=line.positive(3),
        period_ms=line.positive(5),
    )


def _subframe_layouts(lines: list[Command]) -> list[_FrameLayout]:
    by_subframe = {line.number(1): line for line in lines}
    return [
        _FrameLayout(
            line,
            first_chirp=line.number(3),
            chirps_per_loop=line.positive(4),
            loops=line.positive(5),
            period_ms=line.positive(10),
        )
        for _, line in sorted(by_subframe.items())
    ]


def _sdk_chirps(profiles: list[Command], chirps: list[Command], frame: _FrameLayout) -> Chirps:
    """Of SDK 1 to 3."""
    used = _chirps_in(frame, chirps)
    profile = _profile_of(used[0], profiles)
    transmitters = _count_transmitters(used, frame)
    idle_time = profile.positive(3) * micro
    ramp_time = profile.positive(5) * micro
    return Chirps(
        start_frequency=profile.positive(2) * giga,
        slope=profile.positive(8) * MHZ_PER_MICROSECOND,
        adc_start_time=abs(profile.number(4)) * micro,
        samples=profile.positive(10),
        sample_rate=profile.positive(11) * kilo,
        usable_band=USABLE_BAND_OF_COMPLEX_SAMPLES,
        repeat_time=(idle_time + ramp_time) * transmitters,
        repeats=frame.chirps_per_loop * frame.loops / transmitters,
        transmitters=transmitters,
        period=frame.period_ms * milli,
    )


def _chirps_in(frame: _FrameLayout, chirps: list[Command]) -> list[Command]:
    """A chirpCfg line defines the chirps from its first argument to its second."""
    start = frame.first_chirp
    end = start + frame.chirps_per_loop
    used = [chirp for chirp in chirps if chirp.number(1) < end and chirp.number(2) >= start]
    if not used or end <= start:
        raise InputError(
            f"No chirpCfg line defines the chirps of {frame.line}. Correct its chirp numbers."
        )
    return used


def _profile_of(chirp: Command, profiles: list[Command]) -> Command:
    by_number = {line.number(1): line for line in profiles}
    if chirp.number(3) not in by_number:
        raise InputError(
            f"No profileCfg line has the number that {chirp} asks for. Correct one of them."
        )
    return by_number[chirp.number(3)]


def _count_transmitters(chirps: list[Command], frame: _FrameLayout) -> float:
    """Antennas that fire together count as one."""
    antenna_mask = 0
    for chirp in chirps:
        antenna_mask |= int(abs(chirp.number(8)))
    antennas = max(antenna_mask.bit_count(), 1)
    return min(antennas, frame.chirps_per_loop)


def _low_power_chirps(common: Command, timing: Command, frame: Command) -> Chirps:
    """The L-SDK samples only the real part. With several bursts, Doppler is taken across them."""
    sample_rate = LOW_POWER_ADC_CLOCK_HZ / common.positive(1)
    transmitters = 2 if common.number(5) else 1
    idle_time = timing.positive(1) * micro
    ramp_time = common.positive(6) * micro
    accumulated_chirps = max(frame.number(2), 1)
    bursts = frame.positive(4)
    if bursts > 1:
        repeat_time = frame.positive(3) * micro
        repeats = bursts
    else:
        repeat_time = (idle_time + ramp_time) * accumulated_chirps * transmitters
        repeats = frame.positive(1) / transmitters
    return Chirps(
        start_frequency=timing.positive(5) * giga,
        slope=timing.positive(4) * MHZ_PER_MICROSECOND,
        adc_start_time=abs(timing.number(2)) / sample_rate,
        samples=common.positive(4),
        sample_rate=sample_rate,
        usable_band=USABLE_BAND_OF_REAL_SAMPLES,
        repeat_time=repeat_time,
        repeats=repeats,
        transmitters=transmitters,
        period=frame.positive(5) * milli,
    )


def _next_power_of_two(count: float) -> int:
    return 1 << (math.ceil(count) - 1).bit_length()
