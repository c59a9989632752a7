"""The dialogue on a board's command port: one line out, one verdict back."""

import re
import time
from threading import Event

import serial

from fewshot_core.errors import RadarError
from fewshot_core.radar.commands import Command

REPLY_TIME, START_TIME, GREETING_TIME, STRAGGLE_TIME = (
    2.0,
    5.0,
    0.5,
    0.2,
)  # seconds; a start calibrates first
LONGEST_REPLY = 4096
SLOW_TYPING_ABOVE = (
    921_600  # baud; faster than this, the L-SDK drops characters that come back to back
)
_PROMPT = re.compile(r":/>")
_VERDICT = re.compile(r"^(Done|Error.*|.*not recognized.*|.*Exception.*)\s*$", re.MULTILINE)


class Silence(RadarError):
    """The board said nothing."""


class Console:
    def __init__(self, port: serial.Serial, stopping: Event) -> None:
        self._port, self._stopping = port, stopping
        self.firmware = "unknown firmware"

    def greet(self) -> bool:
        """Whether a prompt answers. The first newline also ends any junk that the board took in while booting."""
        for _ in range(2):
            self._port.reset_input_buffer()
            self._type("")
            if _PROMPT.search(self._listen(GREETING_TIME)):
                return True
        return False

    def ask_version(self) -> None:
        self._type("version")
        facts = dict(re.findall(r"(Platform|SDK Version)\s*:\s*(\S+)", self._reply(REPLY_TIME)))
        if "SDK Version" in facts:
            self.firmware = f"{facts.get('Platform', 'a board')} with SDK {facts['SDK Version']}"

    def send(self, command: Command, patience: float | None = None) -> None:
        self._type(command.text)
        if command.name == "baudRate":  # the verdict comes while the two ends disagree on the rate
            self._listen(STRAGGLE_TIME)
            self._port.baudrate = round(command.positive(1))
            self.greet()
            return
        reply = self._reply(
            patience or (START_TIME if command.name == "sensorStart" else REPLY_TIME)
        )
        self._judge(
            command,
            [line for line in map(str.strip, reply.splitlines()) if _says_something(line, command)],
        )

    def _judge(self, command: Command, lines: list[str]) -> None:
        said = " / ".join(lines)[:300]
        quote = f"{command} on {self.firmware}. It said: '{said}'."
        if "Exception" in said:
            raise RadarError(
                f"The firmware hit an assertion at {quote} Reset the board. channelCfg, adcCfg and lowPower cannot "
                "change without a reset; if it recurs after one, the profile asks more than the board can do."
            )
        if "not recognized" in said:
            raise RadarError(
                f"The board does not know {quote} Use a profile for this firmware, or delete the line."
            )
        if any(line.startswith("Error") for line in lines):
            raise RadarError(
                f"The board refused {quote} Check the values; a profile for another SDK has other arguments."
            )
        if "Ignored" in said and command.name != "sensorStop":
            raise RadarError(
                f"The board ignored {quote} Reset the board, so that it takes the whole profile."
            )
        if "Done" not in lines:
            raise Silence(
                f"The board gave no verdict on {command} on {self.firmware}. Its firmware hangs: reset it."
            )

    def _type(self, text: str) -> None:
        line = f"{text}\n".encode()
        if self._port.baudrate <= SLOW_TYPING_ABOVE:
            self._port.write(line)
            return
        for character in line:
            self._port.write(bytes([character]))
            time.sleep(0.001)

    def _reply(self, patience: float) -> str:
        """Up to the prompt that follows a verdict. A prompt alone may be left over from the line before."""
        reply, deadline = "", time.monotonic() + patience
        while time.monotonic() < deadline and not self._stopping.is_set():
            reply = (reply + self._read())[-LONGEST_REPLY:]
            if verdict := _VERDICT.search(reply):
                if _PROMPT.search(reply, verdict.start()):
                    break
                deadline = min(deadline, time.monotonic() + STRAGGLE_TIME)
        return reply

    def _listen(self, patience: float) -> str:
        heard, deadline = "", time.monotonic() + patience
        while (
            time.monotonic() < deadline
            and not _PROMPT.search(heard)
            and not self._stopping.is_set()
        ):
            heard = (heard + self._read())[-LONGEST_REPLY:]
        return heard

    def _read(self) -> str:
        """Never past a prompt: on a single-port board, frames follow it."""
        return (
            self._port.read_until(b">", LONGEST_REPLY)
            .decode("ascii", "replace")
            .replace("\r", "\n")
        )


def _says_something(line: str, command: Command) -> bool:
    return bool(line) and line.isprintable() and not line.endswith((command.text, ":/>"))
