"""Times for recorded frames whose stamps are missing, stuck or too coarse."""

import logging
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from fewshot_core.arrays import Floats, Ints
from fewshot_core.errors import InputError
from fewshot_core.radar.stamps import periods_between

log = logging.getLogger(__name__)

MIN_PERIOD_S = 0.0009
MAX_PERIOD_S = 5.0
MAX_USEFUL_PERIOD_S = 0.3  # a gesture then spans only a few frames
MIN_STAMPS_TO_JUDGE = 3
MAX_REPEATED_SHARE = 0.25  # of the stamps; a busy host repeats a few
JUDGED_LIVE_STAMPS = 20
MIN_FULL_TICK_SHARE = 0.75  # of the most frames in one tick of a coarse clock
# Between two points of one frame, in logs that stamp each point.
MAX_POINT_GAP_S = 0.0025
MAX_NUMBERED_POINT_GAP_S = 0.02


def are_usable(stamps: Sequence[float]) -> bool:
    """False if they stand still, repeat or have only whole seconds."""
    if len(stamps) < MIN_STAMPS_TO_JUDGE:
        return True
    return not _repeat(np.array(stamps)) and any(stamp % 1 for stamp in stamps)


class StampChooser:
    """For a live topic: each frame's stamp, or its time of arrival while the stamps are useless."""

    def __init__(self) -> None:
        self._stamps = deque[float](maxlen=JUDGED_LIVE_STAMPS)

    def time_of(self, stamp: float, arrival: float) -> float:
        self._stamps.append(stamp)
        return stamp if stamp and are_usable(self._stamps) else arrival


def frame_starts(times: Floats, point_numbers: Floats | None = None) -> Ints:
    """Where each frame starts in a log of points that has no frame numbers."""
    gaps = abs(np.diff(times, prepend=-np.inf))
    if point_numbers is not None:
        count_restarts = np.diff(point_numbers, prepend=np.inf) <= 0
        return np.flatnonzero(count_restarts | (gaps > MAX_NUMBERED_POINT_GAP_S))
    starts = np.flatnonzero(gaps > MAX_POINT_GAP_S)
    return starts if len(starts) > 1 else np.flatnonzero(gaps)  # the unit may be days


def times_by_number(numbers: Sequence[int], period: float) -> Floats:
    return _periods_from_start(numbers) * period


def times_by_stamp(stamps: Floats, numbers: Sequence[int], period: float, path: Path) -> Floats:
    """The stamps, refined where they repeat. `period` counts where they do not tell it."""
    if len(stamps) < MIN_STAMPS_TO_JUDGE:
        return stamps
    times = stamps
    if _repeat(stamps):
        times = _between_ticks(stamps, _periods_from_start(numbers), period, path)
    steps = np.diff(times)
    usual_step = np.median(steps[steps != 0]) if steps.any() else 0
    if not MIN_PERIOD_S < usual_step < MAX_PERIOD_S:
        raise InputError(
            f"The frames of {path} are {usual_step:g} s apart."
            " State the time's unit, as in 'time [ms]', or give --rate."
        )
    if usual_step > MAX_USEFUL_PERIOD_S:
        log.warning(
            "By its times, %s has %.2g frames a second, too few for gestures."
            " If that is wrong, give --rate.",
            path.name,
            1 / usual_step,
        )
    return times


def _repeat(stamps: Floats) -> bool:
    repeats = np.count_nonzero(np.diff(stamps) == 0)
    return bool(repeats > max(1, MAX_REPEATED_SHARE * len(stamps)))


def _periods_from_start(numbers: Sequence[int]) -> Floats:
    steps = [periods_between(earlier, later) for earlier, later in pairwise(numbers)]
    return np.cumsum([0.0, *steps])


def _between_ticks(stamps: Floats, periods: Floats, period: float, path: Path) -> Floats:
    """A coarse clock gives the frame rate and the long pauses; the frame numbers give the rest."""
    steps = np.diff(stamps)
    resolution = steps[steps > 0].min(initial=np.inf)
    # After missing frames, it is not known where the clock ticked.
    ticks = np.flatnonzero((steps > 0) & (np.diff(periods) <= 1)) + 1
    period = _period_from_ticks(stamps[ticks], periods[ticks]) or period
    log.info(
        "The times of %s repeat. Taking %.3g frames a second; --rate changes that.",
        path.name,
        1 / period,
    )
    times = [stamps[0]]
    for stamp, step in zip(stamps[1:], np.diff(periods), strict=True):
        counted = times[-1] + step * period
        is_after_pause = counted < stamp - resolution
        times.append(stamp if is_after_pause else counted)
    return np.array(times)


def _period_from_ticks(stamps: Floats, periods: Floats) -> float:
    """0 if they do not tell. A tick with few frames holds a pause, so it is left out."""
    seconds = np.diff(stamps)
    frames = np.diff(periods)
    is_valid = (seconds > 0) & (frames > 0)
    if not is_valid.any():
        return 0.0
    seconds = seconds[is_valid]
    frames = frames[is_valid]
    rates = frames / seconds
    is_full = rates >= MIN_FULL_TICK_SHARE * np.percentile(rates, 90)
    return float(seconds[is_full].sum() / frames[is_full].sum())
