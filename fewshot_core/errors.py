"""The errors that users can act on. Each message names the cause and the remedy."""


class FewshotError(Exception):
    """Base of every error that fewshot raises on purpose."""


class InputError(FewshotError, ValueError):
    """A cloud, clip, name, file or setting cannot be used."""


class ModelError(FewshotError):
    """A model folder is missing, damaged or from another version."""


class BackendError(FewshotError):
    """An inference back end is not installed, or failed."""


class LibraryError(FewshotError):
    """The library of taught examples cannot be read or written."""


class RadarError(FewshotError):
    """The radar board cannot be reached or configured."""
