"""Finds a board's serial ports, and opens them with errors that say what to do."""

import errno
from collections import defaultdict
from dataclasses import dataclass

import serial
from serial.tools.list_ports import comports

from fewshot_core.errors import RadarError

BRIDGES = XDS110, CP2105 = (0x0451, 0xBEF3), (0x10C4, 0xEA70)
NO_PERMISSION = (
    "No permission to open {path}. Run 'sudo usermod -aG dialout $USER', then log in again."
)
POLL = 0.05  # seconds that one read may block


@dataclass(frozen=True)
class Ports:
    command: str
    data: str


def find_ports() -> Ports:
    """On both of TI's USB bridges the first interface takes commands and the second sends data."""
    boards = defaultdict(list)
    for port in comports():
        if (port.vid, port.pid) in BRIDGES:
            socket, _, interface = (port.location or "").partition(":")
            boards[socket, port.serial_number].append((interface, port.device))
    found = [Ports(min(ports)[1], max(ports)[1]) for ports in boards.values()]
    if not found:
        raise RadarError(
            "No TI board is on USB. Plug it in with a data cable, or give command_port and data_port."
        )
    if len(found) > 1:
        choices = "; ".join(f"{ports.command} and {ports.data}" for ports in found)
        raise RadarError(
            f"{len(found)} boards are on USB ({choices}). Choose one with command_port and data_port."
        )
    return found[0]


def open_port(path: str, baud: int) -> serial.Serial:
    try:
        return serial.Serial(path, baud, timeout=POLL, write_timeout=1, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        raise RadarError(_why_not(path, error)) from error


def _why_not(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EACCES, errno.EPERM):
        return NO_PERMISSION.format(path=path)
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{path} is in use by another program. Close it; 'fuser -v {path}' names it."
    if code == errno.ENOENT:
        return f"{path} does not exist. Plug the board in, or correct the port's name."
    return f"Cannot open {path} as a serial port: {error}. Check the port's name and the baud rate."
