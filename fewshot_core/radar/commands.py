"""The lines of a chirp profile (.cfg), as the board's console takes them."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from fewshot_core.errors import InputError

MAX_FILE_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 254  # the firmware's buffer
MAX_ARGUMENT = 1e9  # this and the next keep the arithmetic on a damaged profile finite
MIN_POSITIVE_ARGUMENT = 1e-9
COMMENT_START = re.compile("%|#|//")


@dataclass(frozen=True)
class Command:
    text: str
    origin: str = "the driver"  # for messages: "line 12 of x.cfg"

    @property
    def name(self) -> str:
        return self.text.split()[0]

    @property
    def arguments(self) -> list[str]:
        return self.text.split()[1:]

    def number(self, position: int) -> float:
        """An argument, counted from 1 as in TI's guides."""
        try:
            value = float(self.arguments[position - 1])
        except (IndexError, ValueError):
            value = math.nan
        if not abs(value) < MAX_ARGUMENT:
            raise InputError(
                f"Argument {position} must be a number, such as 7 or 57.14, in {self}."
            )
        return value

    def positive(self, position: int) -> float:
        value = self.number(position)
        if value < MIN_POSITIVE_ARGUMENT:
            raise InputError(f"Argument {position} must be above zero in {self}.")
        return value

    def __str__(self) -> str:
        return f"'{self.text}' ({self.origin})"


def read_commands(path: Path) -> list[Command]:
    commands = []
    for number, line in enumerate(_read_lines(path), 1):
        origin = f"line {number} of {path.name}"
        words = COMMENT_START.split(line)[0].split()
        text = " ".join(words)
        if len(text) > MAX_LINE_CHARACTERS or not text.isascii() or not text.isprintable():
            raise InputError(
                f"A board takes up to {MAX_LINE_CHARACTERS} ASCII characters."
                f" Correct {origin}, and save as UTF-8."
            )
        if text:
            commands.append(Command(text, origin))
    return commands


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is over 1 MB, so it is no chirp profile. Give the board's .cfg file."
            )
        return path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read the chirp profile {path}: {error.strerror}.") from error
