"""One reader for each format of cloud file."""

from typing import NamedTuple

from fewshot_core.arrays import Array


class CloudFile(NamedTuple):
    points: Array  # with named fields; [H, W] if the file is organised, else [N]
    unit: str = ""  # of x, y and z, if the file states one
