"""One node's values in a ROS parameter file.

They are merged here, because ROS lets a file's section for one node beat a launch argument.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from fewshot_core.errors import InputError
from fewshot_core.settings import read_yaml

PARAMETERS_KEY = "ros__parameters"
WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}  # one name, and any number of names


def read_parameters(file: Path, node: PurePosixPath) -> dict[str, Any]:
    """A later section beats an earlier one. A key without a value is left out."""
    values: dict[str, Any] = {}
    for pattern, parameters in _sections(read_yaml(file)):
        if not _matches(pattern, node):
            continue
        if not isinstance(parameters, dict):
            raise InputError(
                f"Correct {file}. {pattern}: its parameters go under '{PARAMETERS_KEY}:'."
            )
        values |= {str(key): value for key, value in parameters.items() if value is not None}
    return values


def _sections(tree: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each node name with its parameters, or with None if they are not where they belong.

    A namespace may be part of the name, or a level of its own above it.
    """
    for name, below in tree.items():
        pattern = f"{prefix}{name}"
        if not isinstance(below, dict):
            yield pattern, None
        elif PARAMETERS_KEY in below:
            yield pattern, below[PARAMETERS_KEY] or {}
        elif all(isinstance(branch, dict) for branch in below.values()):
            yield from _sections(below, f"{pattern}/")
        else:
            yield pattern, None


def _matches(pattern: str, node: PurePosixPath) -> bool:
    """By ROS's rules, except that a node's bare name holds in any namespace."""
    if pattern == node.name:
        return True
    names = filter(None, pattern.split("/"))
    expression = "".join(WILDCARDS.get(name, "/" + re.escape(name)) for name in names)
    return re.fullmatch(expression, str(node)) is not None
