"""Whether a board can get its fullest frame through the serial port in time.

TI's demos chirp, process and send one after the other. If the next frame starts before they have
finished, the firmware stops with an assertion and needs a reset.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fewshot_core.errors import told_apart
from fewshot_core.radar.chirps import Chirps
from fewshot_core.radar.profile import Profile

# The most points in a frame, from TI's sources.
MAX_POINTS_OF_SDK_2 = 100
MAX_POINTS_OF_SDK_3 = 500
MAX_POINTS_OF_L_SDK = 500

# Timings as real boards report them in their statistics TLV; the processing is an IWR1642's DSP.
BIT_TIMES_PER_BYTE = 10.32  # 10 bits, on a clock that runs 3% slow at 921600 baud
SECONDS_PER_CUBE_CELL = 0.13e-6  # for each range bin, Doppler bin and virtual antenna
SECONDS_PER_POINT = 12e-6

RECEIVERS = 4
HEADER_AND_PADDING_BYTES = 40 + 31
TLV_HEADER_BYTES = 8
STATISTICS_BYTES = 60  # timings and temperatures


class GuiMonitor(NamedTuple):
    """What the board sends: the arguments of that command, in order. 0 is off."""

    points: float = 1  # 2 leaves out the SNR on SDK 3, and compresses the points on the L-SDK
    range_profile: float = 0
    noise_profile: float = 0
    azimuth_heat_map: float = 0
    doppler_heat_map: float = 0
    statistics: float = 0


@dataclass(frozen=True)
class FrameBudget:
    """Of one frame or sub-frame that has the firmware's most points."""

    points: int
    baud: int
    seconds_needed: float
    period: float

    @property
    def overruns(self) -> bool:
        return self.seconds_needed > self.period

    def __str__(self) -> str:
        needed = 1000 * self.seconds_needed
        period = 1000 * self.period
        return (
            f"a frame with the firmware's most points ({self.points}) takes"
            f" {told_apart(needed, period)} ms of its {told_apart(period, needed)} ms"
            f" at {self.baud} baud"
        )


def tightest_budget(profile: Profile, baud: int = 0) -> FrameBudget:
    """Of all sub-frames. Without `baud`, the profile's own rate counts."""
    budgets = [
        _budget(profile, subframe, baud or profile.data_baud)
        for subframe in range(len(profile.subframes))
    ]
    return max(budgets, key=lambda budget: budget.seconds_needed / budget.period)


def outputs_of(profile: Profile, subframe: int = 0) -> GuiMonitor:
    outputs = GuiMonitor()
    for line in profile.find_all("guiMonitor"):
        values = [line.number(position + 1) for position in range(len(line.arguments))]
        names_a_subframe = len(values) == len(outputs) + 1 and not profile.single_port
        if names_a_subframe and values.pop(0) not in (-1, subframe):
            continue
        outputs = GuiMonitor(*values[: len(outputs)])
    return outputs


def _budget(profile: Profile, subframe: int, baud: int) -> FrameBudget:
    chirps = profile.subframes[subframe]
    outputs = outputs_of(profile, subframe)
    points, bytes_per_point = _fullest_cloud(profile, outputs)
    size = HEADER_AND_PADDING_BYTES + _bytes_of_extras(chirps, outputs)
    if outputs.points:
        size += 2 * TLV_HEADER_BYTES + points * bytes_per_point

    seconds = size * BIT_TIMES_PER_BYTE / baud
    if not profile.tracks_people:  # that firmware sends while it takes the next frame
        seconds += chirps.repeats * chirps.repeat_time + _processing_seconds(chirps, points)
    return FrameBudget(points, baud, seconds, chirps.period)


def _fullest_cloud(profile: Profile, outputs: GuiMonitor) -> tuple[int, int]:
    """The most points of the firmware that this profile is for, and the bytes of each."""
    tracking = profile.find("trackingCfg")
    if profile.single_port:
        return MAX_POINTS_OF_L_SDK, 10 if outputs.points == 2 else 20
    if tracking:
        return math.ceil(tracking.positive(3)), 9  # with the number of each point's track
    if profile.find("peakGrouping"):  # SDK 3 has no such command
        return MAX_POINTS_OF_SDK_2, 12
    return MAX_POINTS_OF_SDK_3, 16 if outputs.points == 2 else 20


def _bytes_of_extras(chirps: Chirps, outputs: GuiMonitor) -> float:
    antennas = RECEIVERS * chirps.transmitters
    payloads = [
        (outputs.range_profile, 2 * chirps.range_bins),
        (outputs.noise_profile, 2 * chirps.range_bins),
        (outputs.azimuth_heat_map, 4 * chirps.range_bins * antennas),
        (outputs.doppler_heat_map, 2 * chirps.range_bins * chirps.doppler_bins),
        (outputs.statistics, STATISTICS_BYTES),
    ]
    return sum(TLV_HEADER_BYTES + size for is_on, size in payloads if is_on)


def _processing_seconds(chirps: Chirps, points: int) -> float:
    cube_cells = chirps.range_bins * chirps.doppler_bins * RECEIVERS * chirps.transmitters
    return cube_cells * SECONDS_PER_CUBE_CELL + points * SECONDS_PER_POINT
