"""The lines of a chirp profile (.cfg), as the board's console takes them."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from fewshot_core.errors import InputError

LARGEST_FILE, LONGEST_LINE = 1 << 20, 254
LARGEST_NUMBER = 1e9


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
        if not abs(value) < LARGEST_NUMBER:
            raise InputError(
                f"Argument {position} must be a number, such as 7 or 57.14, in {self}."
            )
        return value

    def positive(self, position: int) -> float:
        if (value := self.number(position)) < 1 / LARGEST_NUMBER:
            raise InputError(f"Argument {position} must be above zero in {self}.")
        return value

    def __str__(self) -> str:
        return f"'{self.text}' ({self.origin})"


def read_commands(path: Path) -> list[Command]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{path} is over 1 MB, so it is no chirp profile. Give the board's .cfg file."
            )
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read the chirp profile {path}: {error.strerror}.") from error
    commands = []
    for number, line in enumerate(lines, 1):
        text, origin = (
            " ".join(re.split("%|#|//", line)[0].split()),
            f"line {number} of {path.name}",
        )
        if len(text) > LONGEST_LINE or not (text.isascii() and text.isprintable()):
            raise InputError(
                f"A board takes up to {LONGEST_LINE} ASCII characters. Correct {origin}, and save as UTF-8."
            )
        if text:
            commands.append(Command(text, origin))
    return commands
