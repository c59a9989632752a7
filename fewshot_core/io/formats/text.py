"""What PCD and PLY share: a header of text, and sometimes a body of text."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from fewshot_core.errors import InputError

MAX_HEADER_BYTES = 1 << 20
UNIT_COMMENT = re.compile(
    r"\bunits?\b\W*(?:of|is|are|in)?\W*(mm|cm|m|ft|millimet|centimet|met(?:er|re)|feet|foot|inch)"
    r"(?:re|er|e)?s?\b",
    re.IGNORECASE,
)
UNIT_NAMES = {
    "millimet": "mm",
    "centimet": "cm",
    "meter": "m",
    "metre": "m",
    "feet": "ft",
    "foot": "ft",
    "inch": "in",
}


def header_lines(file: BinaryIO) -> Iterator[list[str]]:
    """The words of each line that has any. A comment may be in any encoding."""
    while file.tell() < MAX_HEADER_BYTES:
        line = file.readline(MAX_HEADER_BYTES)
        if not line:
            break
        words = line.decode("utf-8-sig", errors="replace").split()
        if words:
            yield words
    raise InputError("Its header does not end. Check that the file is whole.")


def tidy_lines(file: BinaryIO) -> Iterator[bytes]:
    """With single spaces and no empty lines, which is all that the parsers take."""
    for line in file:
        words = line.split()
        if words:
            yield b" ".join(words) + b"\n"


def whole_number(word: str, line: str) -> int:
    if not word.isdecimal():
        raise InputError(f"Its header has {word[:20]!r} where {line} needs a whole number.")
    return int(word)


def unit_in(comment: list[str]) -> str:
    """Neither format has a field for it, but scanners write comments like "units: mm"."""
    match = UNIT_COMMENT.search(" ".join(comment))
    if not match:
        return ""
    name = match[1].lower()
    return UNIT_NAMES.get(name, name)
