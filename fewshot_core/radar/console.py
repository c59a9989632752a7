"""The dialogue on a board's command port: one line out, one verdict back."""

import re
import time
from threading import Event

import serial

from fewshot_core.errors import RadarError
from fewshot_core.radar.commands import Command

REPLY_TIMEOUT_S = 2.0
START_TIMEOUT_S = 5.0  # a start calibrates first
GREETING_TIMEOUT_S = 0.5
PROMPT_TIMEOUT_S = 0.2  # after the verdict
GREETING_ATTEMPTS = 2
MAX_REPLY_CHARACTERS = 4096
MAX_QUOTED_CHARACTERS = 300
MAX_UNPACED_BAUD = 921_600  # above it, the L-SDK drops characters that come back to back
CHARACTER_PAUSE_S = 0.001

PROMPT_END = ":/>"
VERDICT = re.compile(r"^(Done|Error.*|.*not recognized.*|.*Exception.*)\s*$", re.MULTILINE)
VERSION_FACT = re.compile(r"(Platform|SDK Version)\s*:\s*(\S+)")


class Console:
    def __init__(self, port: serial.Serial, stopping: Event) -> None:
        self._port = port
        self._stopping = stopping
        self.firmware = "unknown firmware"

    def greet(self) -> bool:
        """Whether a prompt answers. The first newline also ends junk taken in while booting."""
        for _ in range(GREETING_ATTEMPTS):
            self._port.reset_input_buffer()
            self._type("")
            if self._wait_for_prompt(GREETING_TIMEOUT_S):
                return True
        return False

    def ask_version(self) -> None:
        self._type("version")
        facts = dict(VERSION_FACT.findall(self._read_reply(REPLY_TIMEOUT_S)))
        if "SDK Version" in facts:
            self.firmware = f"{facts.get('Platform', 'a board')} with SDK {facts['SDK Version']}"

    def send(self, command: Command, timeout: float | None = None) -> None:
        self._type(command.text)
        if command.name == "baudRate":
            self._follow_to_baud(round(command.positive(1)))
            return
        if timeout is None:
            timeout = START_TIMEOUT_S if command.name == "sensorStart" else REPLY_TIMEOUT_S
        lines = [line.strip() for line in self._read_reply(timeout).splitlines()]
        self._check_verdict(command, [line for line in lines if _says_something(line, command)])

    def _follow_to_baud(self, baud: int) -> None:
        """The verdict cannot be read: it comes while the two ends disagree on the rate."""
        self._wait_for_prompt(PROMPT_TIMEOUT_S)
        self._port.baudrate = baud
        self.greet()

    def _check_verdict(self, command: Command, lines: list[str]) -> None:
        said = " / ".join(lines)[:MAX_QUOTED_CHARACTERS]
        quote = f"{command} on {self.firmware}. It said: '{said}'."
        if "Exception" in said:
            raise RadarError(
                f"The firmware hit an assertion at {quote} Reset the board. channelCfg, adcCfg and"
                " lowPower cannot change without a reset; if it recurs after one, the profile asks"
                " more than the board can do."
            )
        if "not recognized" in said:
            raise RadarError(
                f"The board does not know {quote}"
                " Use a profile for this firmware, or delete the line."
            )
        if any(line.startswith("Error") for line in lines):
            raise RadarError(
                f"The board refused {quote}"
                " Check the values; a profile for another SDK has other arguments."
            )
        if "Ignored" in said and command.name != "sensorStop":
            raise RadarError(
                f"The board ignored {quote} Reset the board, so that it takes the whole profile."
            )
        if "Done" not in lines:
            raise RadarError(
                f"The board gave no verdict on {command} on {self.firmware}."
                " Its firmware hangs: reset it."
            )

    def _type(self, text: str) -> None:
        line = f"{text}\n".encode()
        if self._port.baudrate <= MAX_UNPACED_BAUD:
            self._port.write(line)
            return
        for character in line:
            self._port.write(bytes([character]))
            time.sleep(CHARACTER_PAUSE_S)

    def _read_reply(self, timeout: float) -> str:
        """Up to the prompt that follows a verdict. A prompt alone may be the previous line's."""
        reply = ""
        deadline = time.monotonic() + timeout
        while self._may_wait_until(deadline):
            reply = self._read_on(reply)
            verdict = VERDICT.search(reply)
            if verdict is None:
                continue
            if PROMPT_END in reply[verdict.start() :]:
                break
            deadline = min(deadline, time.monotonic() + PROMPT_TIMEOUT_S)
        return reply

    def _wait_for_prompt(self, timeout: float) -> bool:
        heard = ""
        deadline = time.monotonic() + timeout
        while PROMPT_END not in heard and self._may_wait_until(deadline):
            heard = self._read_on(heard)
        return PROMPT_END in heard

    def _may_wait_until(self, deadline: float) -> bool:
        return time.monotonic() < deadline and not self._stopping.is_set()

    def _read_on(self, heard: str) -> str:
        """Never past a prompt: on a single-port board, frames follow it."""
        data = self._port.read_until(b">", MAX_REPLY_CHARACTERS)
        heard += data.decode("ascii", "replace").replace("\r", "\n")
        return heard[-MAX_REPLY_CHARACTERS:]


def _says_something(line: str, command: Command) -> bool:
    is_echo_or_prompt = line.endswith((command.text, PROMPT_END))
    return bool(line) and line.isprintable() and not is_echo_or_prompt
