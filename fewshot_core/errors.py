"""The errors that users can act on. Each message names the cause and the remedy."""


class FewshotError(Exception):
    """Base of every error that fewshot raises on purpose."""


class InputError(FewshotError, ValueError):
    """A cloud, clip, name, file or setting cannot be used."""


class ModelError(FewshotError):
    """A model folder is missing, damaged or from another version."""


class BackendError(FewshotError):
    """An inference back end is not installed, or failed."""


class NotInstalledError(BackendError):
    """A back end is absent, as is usual on a machine without its hardware."""


class LibraryError(FewshotError):
    """The library of taught examples cannot be read or written."""


class RadarError(FewshotError):
    """The radar board cannot be reached or configured."""


def told_apart(value: float, limit: float, decimals: int = 0) -> str:
    """The value for a message, with the decimals that it takes not to read as its limit."""
    while value != limit and f"{value:.{decimals}f}" == f"{limit:.{decimals}f}":
        decimals += 1
    return f"{value:.{decimals}f}"
