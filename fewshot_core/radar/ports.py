"""Finds a board's serial ports, and opens them with errors that say what to do."""

import errno
from collections import defaultdict
from dataclasses import dataclass

import serial
from serial.tools.list_ports import comports

from fewshot_core.errors import RadarError

# The USB bridges on TI's boards, by vendor and product.
XDS110 = (0x0451, 0xBEF3)
CP2105 = (0x10C4, 0xEA70)
BRIDGES = (XDS110, CP2105)
READ_TIMEOUT_S = 0.05
WRITE_TIMEOUT_S = 1.0
NO_PERMISSION = (
    "No permission to open {path}. Run 'sudo usermod -aG dialout $USER', then log in again."
)


@dataclass(frozen=True)
class Ports:
    command: str
    data: str

    @property
    def are_one(self) -> bool:
        return self.command == self.data


def find_ports() -> Ports:
    boards = _boards_on_usb()
    if not boards:
        raise RadarError(
            "No TI board is on USB."
            " Plug it in with a data cable, or give command_port and data_port."
        )
    if len(boards) > 1:
        choices = "; ".join(f"{ports.command} and {ports.data}" for ports in boards)
        raise RadarError(
            f"{len(boards)} boards are on USB ({choices})."
            " Choose one with command_port and data_port."
        )
    return boards[0]


def open_port(path: str, baud: int) -> serial.Serial:
    try:
        return serial.Serial(
            path, baud, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )
    except (serial.SerialException, ValueError) as error:
        raise RadarError(_why_not_opened(path, error)) from error


def _boards_on_usb() -> list[Ports]:
    """On both bridges, the first interface takes commands and the last sends data."""
    interfaces_of_board = defaultdict(list)
    for port in comports():
        if (port.vid, port.pid) in BRIDGES:
            socket, _, interface = (port.location or "").partition(":")
            interfaces_of_board[socket, port.serial_number].append((interface, port.device))
    boards = []
    for interfaces in interfaces_of_board.values():
        devices = [device for _, device in sorted(interfaces)]
        boards.append(Ports(command=devices[0], data=devices[-1]))
    return boards


def _why_not_opened(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EACCES, errno.EPERM):
        return NO_PERMISSION.format(path=path)
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{path} is in use by another program. Close it; 'fuser -v {path}' names it."
    if code == errno.ENOENT:
        return f"{path} does not exist. Plug the board in, or correct the port's name."
    return f"Cannot open {path} as a serial port: {error}. Check the port's name and the baud rate."
