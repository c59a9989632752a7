"""What a class may be called."""

import unicodedata

from fewshot_core.errors import InputError

MAX_NAME_LENGTH = 100  # characters
MAX_RAW_NAME_LENGTH = 10 * MAX_NAME_LENGTH  # before it is normalised and stripped
UNPRINTABLE_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")  # controls, surrogates and line breaks
INVISIBLE_CATEGORIES = ("Cf", "Mn", "Zs")  # formatting, marks with no letter to sit on, spaces
BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"  # Hangul's fillers, and Braille without dots


def checked_name(name: str) -> str:
    """For a class that is taught or renamed."""
    cleaned = stored_name(name)
    if not _is_visible(cleaned):
        raise InputError(
            f"{cleaned!a} cannot be a name, as it is invisible. Use letters, digits or symbols."
        )
    return cleaned


def stored_name(name: str) -> str:
    """For a class that a library holds already. An earlier version stored invisible names."""
    cleaned = unicodedata.normalize("NFC", name[:MAX_RAW_NAME_LENGTH]).strip()
    too_long = len(cleaned) > MAX_NAME_LENGTH or len(name) > MAX_RAW_NAME_LENGTH
    unprintable = any(unicodedata.category(letter) in UNPRINTABLE_CATEGORIES for letter in cleaned)
    if not cleaned or too_long or unprintable:
        raise InputError(
            f"{name[:MAX_NAME_LENGTH]!r} cannot be a name."
            f" Use 1 to {MAX_NAME_LENGTH} characters on one line."
        )
    return cleaned


def shown_name(name: str) -> str:
    """An invisible name is spelt out in escapes, by which a user can give it too."""
    if _is_visible(name):
        return name
    return name.encode("unicode_escape").decode()[:MAX_NAME_LENGTH].strip()


def _is_visible(name: str) -> bool:
    return any(
        unicodedata.category(letter) not in INVISIBLE_CATEGORIES and letter not in BLANK_LETTERS
        for letter in name
    )
