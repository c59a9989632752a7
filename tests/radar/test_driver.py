import gc
import sys
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.radar import PROFILE, until

from fewshot_core.radar import RadarFrame, read_profile
from fewshot_core.radar.driver import RadarDriver
from fewshot_core.radar.link import LinkSettings
from fewshot_core.radar.stamps import MAX_CATCH_UP_S, Stamper
from fewshot_core.simulate.board import EmulatedBoard


@pytest.fixture
def running(tmp_path, request):
    """A board, and a driver that reads it in the background. A busy machine is no stall to it."""
    stall_time = getattr(request, "param", 120)
    with EmulatedBoard(tmp_path, period=0.01) as board:
        settings = LinkSettings(
            command_port=board.command_port, data_port=board.data_port, stall_time=stall_time
        )
        driver = RadarDriver(settings, read_profile(PROFILE))
        reader = Thread(target=lambda: all(driver.frames()))
        reader.start()
        until(lambda: driver.streaming)
        yield board, driver
        driver.stop()
        reader.join()


def open_files():
    return len(list(Path("/proc/self/fd").iterdir()))


def test_twenty_unplugs_in_a_row_each_recover(running):
    board, driver = running
    files = open_files()
    for _ in range(20):
        board.unplug()
        until(lambda: not driver.streaming)
        assert "is gone" in driver.state or "does not exist" in driver.state
        board.plug()
        until(lambda: driver.streaming)
    assert driver.connections == 21
    assert open_files() <= files


@pytest.mark.parametrize("running", [2], indirect=True)
def test_a_stalled_board_is_configured_again(running):
    board, driver = running
    starts = board.firmware.heard.count("sensorStart")
    board.firmware.streaming = False
    until(lambda: board.firmware.streaming and driver.streaming)
    assert board.firmware.heard.count("sensorStart") > starts


def test_an_hour_of_frames_at_30_hz_loses_none_and_keeps_memory_flat(running):
    board, driver = running
    board.sends_empty_frames = False
    board.period = 0.0  # the hour is played as fast as the pty takes it

    def blocks_after(minutes):
        count = minutes * 60 * 30
        wanted = driver.counts.frames + count
        board.play([np.ones((20, 4))] * count)
        until(lambda: not board.playing and driver.counts.frames >= wanted, 600)
        gc.collect()
        return sys.getallocatedblocks()

    blocks = [blocks_after(10), blocks_after(50)]
    assert (driver.counts.lost, driver.counts.damaged, driver.connections) == (0, 0, 1)
    assert blocks[-1] - blocks[0] < 9000  # a tenth of a block for each frame


def numbered(*numbers):
    return [RadarFrame(number, np.empty((0, 4)), np.empty(0)) for number in numbers]


@pytest.mark.parametrize("period", [0.05, None])
def test_a_burst_of_buffered_frames_keeps_its_spacing(period):
    stamper = Stamper(period)
    for number in range(5):
        assert stamper.stamp(numbered(number), 10 + 0.05 * number) == [10 + 0.05 * number]
    assert stamper.stamp(numbered(5, 6, 8), 10.42) == pytest.approx([10.25, 10.3, 10.4])


def test_stamps_rise_even_when_frames_come_faster_than_the_profile_says():
    stamper = Stamper(0.1)
    stamps = stamper.stamp(numbered(7), 5.0) + stamper.stamp(numbered(8, 8, 9, 1, 2), 5.01)
    assert (np.diff(stamps) > 0).all()
    assert stamps[-1] == 5.01


def stamped(arrivals, period):
    stamper = Stamper(period)
    return np.concatenate(
        [stamper.stamp(numbered(number), time) for number, time in enumerate(arrivals)]
    )


@pytest.mark.parametrize("period", [0.1, None])
@pytest.mark.parametrize("stall", [0.05, 0.3, 0.8, 1.5])
def test_frames_that_a_busy_host_reads_late_keep_the_times_at_which_they_were_sent(period, stall):
    sent = 100 + 0.1 * np.arange(80)
    arrivals = np.maximum(
        sent, (sent >= sent[40]) * (sent[40] + stall + 0.002 * (np.arange(80) - 40))
    )
    assert stamped(arrivals, period) == pytest.approx(sent, abs=0.001)


@pytest.mark.parametrize("change", [-3600, 1.0, 3600])
def test_stamps_follow_a_clock_that_is_set_or_a_board_that_pauses(change):
    arrivals = 10_000 + 0.1 * np.arange(40) + change * (np.arange(40) >= 20)
    assert stamped(arrivals, 0.1)[24:] == pytest.approx(arrivals[24:], abs=0.001)


@given(
    st.lists(st.floats(0.001, 2), min_size=2, max_size=60), st.sampled_from([0.03, 0.1, 1.0, None])
)
def test_stamps_rise_and_lie_between_an_earlier_arrival_and_their_own(gaps, period):
    arrivals = np.cumsum(gaps)
    stamps = stamped(arrivals, period)
    assert (np.diff(stamps) > 0).all()
    assert ((arrivals - max(gaps) - MAX_CATCH_UP_S <= stamps) & (stamps <= arrivals)).all()
