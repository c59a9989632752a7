import errno
import os
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from support.radar import PROFILE

from fewshot_core.errors import RadarError
from fewshot_core.radar import FrameDecoder, ports, read_profile
from fewshot_core.radar.link import LinkSettings, RadarLink
from fewshot_core.simulate.board import EmulatedBoard
from fewshot_core.simulate.firmware import Firmware

POINT = np.array([[2.0, 0.5, 0.25, -1.0]])
LOW_POWER = """
chirpComnCfg 8 0 0 256 1 23 2
chirpTimingCfg 6 24 0 75 60.5
frameCfg 2 8 600 16 100 0
baudRate 1250000
"""


@pytest.fixture
def board(tmp_path):
    with EmulatedBoard(tmp_path, period=0.02) as board:
        yield board


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        (tmp_path / "user.cfg").write_text(PROFILE.read_text().replace(old, new))
        return tmp_path / "user.cfg"

    return edit


def receive(board, profile=PROFILE, **settings):
    """Connects, and returns the link's summary once a known point has come through."""
    chosen = LinkSettings(
        **{"command_port": board.command_port, "data_port": board.data_port} | settings
    )
    with RadarLink(chosen, FrameDecoder(profile)) as link:
        board.play([POINT])
        while not any(np.array_equal(frame.points, POINT) for frame in link.read()[1]):
            pass
    return link.summary


def test_the_whole_profile_is_sent_and_the_sensor_stopped_on_exit(board):
    assert "xWR68xx with SDK 03.05.00.04" in receive(board)
    script = [line.text for line in read_profile(PROFILE).script()]
    assert list(filter(None, board.firmware.heard)) == ["version", *script, "sensorStop"]


def test_a_board_can_be_left_running_attached_to_and_configured_again(board):
    receive(board, stop_on_exit=False)
    board.firmware.heard.clear()
    receive(board, profile=None)
    receive(board, configure=False)
    assert (board.firmware.heard, board.firmware.streaming) == ([], True)
    receive(board)
    assert "sensorStart" in board.firmware.heard


def test_a_streaming_board_with_a_dead_console_is_attached_to(board):
    board.firmware = Firmware(streaming=True, hung=True)
    assert "profile was not sent" in receive(board)


def test_people_tracking_firmware_is_never_configured_twice(board, edited):
    board.firmware = Firmware(strict=False, streaming=True)
    assert "streaming already" in receive(board, edited("calibData", "trackingCfg"))
    assert board.firmware.heard == []


def test_junk_from_booting_is_got_past(board):
    board.firmware = Firmware(pending=b"\xfe\x00\x93")
    assert "SDK" in receive(board)


def test_a_single_port_board(tmp_path):
    (tmp_path / "low.cfg").write_text(LOW_POWER)
    with EmulatedBoard(tmp_path, 0.02, single_port=True, firmware=Firmware(strict=False)) as board:
        receive(board, tmp_path / "low.cfg", data_port="")
        assert board.firmware.heard[-2:] == ["sensorStart 0 0 0 0", "sensorStop 0"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "guiMonitor -1",
            "guiMonitor",
            r"refused 'guiMonitor 2 0 0 0 0 0' \(line 19 of user.cfg\) on .*03.05.00.04.*Error -1",
        ),
        (
            "multiObjBeamForming",
            "peakGrouping",
            r"does not know 'peakGrouping -1 1 0.5' \(line 23 .*SDK 03.05.*not recognized",
        ),
    ],
)
def test_a_rejected_line_is_quoted_with_the_reply_and_the_sdk(board, edited, old, new, message):
    with pytest.raises(RadarError, match=message):
        receive(board, edited(old, new))


def test_an_assertion_is_told_from_a_refusal(board, edited):
    receive(board)
    with pytest.raises(
        RadarError, match=r"assertion at 'channelCfg 15 5 0' \(line 7 .*Exception.*Reset the board"
    ):
        receive(board, edited("15 7 0", "15 5 0"))


def test_silence_names_the_line(board):
    board.firmware = Firmware(hangs_at="frameCfg")
    with pytest.raises(RadarError, match=r"no verdict on 'frameCfg .*line 16 .*SDK 03.05"):
        receive(board)


@pytest.mark.parametrize("profile", [PROFILE, None])
def test_swapped_ports(board, profile):
    with pytest.raises(RadarError, match=f"swapped. Set command_port to {board.command_port}"):
        receive(
            board,
            profile,
            command_port=board.data_port,
            data_port=board.command_port,
            stall_time=0.5,
        )


def test_a_stall_names_a_profile_that_can_overrun_the_port(board, edited):
    board.sends_empty_frames = False
    settings = LinkSettings(command_port=board.command_port, data_port=board.data_port)
    decoder = FrameDecoder(edited("32 0 115", "32 0 50"))
    with (
        RadarLink(settings.model_copy(update={"stall_time": 0.1}), decoder) as link,
        pytest.raises(RadarError, match=r"stalled.*can overrun the serial port"),
    ):
        while True:
            link.read()


def test_wrong_baud_rate(board):
    with pytest.raises(RadarError, match=r"bytes in 1 s but no frame.*baud rate"):
        receive(board, data_baud=460_800, stall_time=1)


def test_flashing_mode(board):
    board.firmware = Firmware(hung=True)
    with pytest.raises(RadarError, match="flashing mode"):
        receive(board)


def test_port_in_use(board):
    with (
        serial.Serial(board.data_port, exclusive=True),
        pytest.raises(RadarError, match="in use by another program"),
    ):
        receive(board)


def test_no_permission(board, monkeypatch):
    def refuse(path, *_):  # root may open any file, so the refusal is staged
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

    with monkeypatch.context() as patch, pytest.raises(RadarError, match="usermod -aG dialout"):
        patch.setattr(os, "open", refuse)
        receive(board)


def test_missing_port(board):
    with pytest.raises(RadarError, match="does not exist"):
        receive(board, data_port=board.data_port + "x")


def usb(device, identity, location):
    return SimpleNamespace(
        device=device, vid=identity[0], pid=identity[1], location=location, serial_number="R0061"
    )


@pytest.mark.parametrize("bridge", [ports.XDS110, ports.CP2105])
def test_ports_are_found_by_usb_identity(board, monkeypatch, bridge):
    gps = usb("gps", (0x1546, 0x01A8), "1-1:1.0")
    plugged = [
        usb(board.data_port, bridge, "1-2:1.3"),
        gps,
        usb(board.command_port, bridge, "1-2:1.0"),
    ]
    monkeypatch.setattr(ports, "comports", lambda: plugged)
    assert board.data_port in receive(board, command_port="", data_port="")

    plugged.append(usb("second", bridge, "1-3:1.0"))
    with pytest.raises(RadarError, match="2 boards"):
        ports.find_ports()
    plugged[:] = [gps]
    with pytest.raises(RadarError, match="No TI board"):
        ports.find_ports()
