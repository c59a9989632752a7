"""Dataclasses of arrays as bytes, and back. Unlike a pickle, the bytes can name no code to run."""

import json
import sys
import zlib
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from fewshot_core.arrays import Array

CHECKSUM_BYTES = 4
CONTAINERS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
OWN_MODULES = "fewshot_core."


def to_bytes(value: object, key: str) -> bytes:
    """A safetensors file with the arrays and a JSON tree that refers to them, then a CRC-32.

    That covers the `key` too, so the bytes of one value cannot pass for another's.
    """
    arrays: dict[str, Array] = {}
    tree = json.dumps(_tree(value, arrays)).encode()
    data = save(arrays | {"tree": np.frombuffer(tree, np.uint8)})
    return data + _checksum(data, key)


def from_bytes(data: bytes, key: str) -> Any:
    """Any error means that the bytes are damaged."""
    body = data[:-CHECKSUM_BYTES]
    if _checksum(body, key) != data[-CHECKSUM_BYTES:]:
        raise ValueError("its checksum is wrong")
    arrays = load(body)
    return _value(json.loads(arrays["tree"].tobytes()), arrays)


def _tree(value: Any, arrays: dict[str, Array]) -> Any:
    """A JSON scalar, or a list of a tag and its contents."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return ["array" if kind is np.ndarray else "scalar", name]
    if kind in CONTAINERS.values():
        return [kind.__name__, [_tree(item, arrays) for item in value]]
    if kind is dict:
        return ["dict", _tree(list(value.items()), arrays)]
    return [f"{kind.__module__}:{kind.__qualname__}", _tree(_arguments(value), arrays)]


def _value(tree: Any, arrays: dict[str, Array]) -> Any:
    if not isinstance(tree, list):
        return tree
    tag, contents = tree
    if tag == "array":
        return arrays[contents]
    if tag == "scalar":
        return arrays[contents][()]
    if tag in CONTAINERS:
        return CONTAINERS[tag](_value(item, arrays) for item in contents)
    if tag == "dict":
        return dict(_value(contents, arrays))
    return _record_type(tag)(**_value(contents, arrays))


def _arguments(record: Any) -> dict[str, Any]:
    """From which its type makes it again."""
    if isinstance(record, Enum):
        return {"value": record.value}
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record) if field.init}
    if hasattr(record, "_asdict"):
        return record._asdict()
    raise TypeError(f"a {type(record).__name__} is not plain data")


def _record_type(tag: str) -> Any:
    """One of our own enums, dataclasses and named tuples. Nothing is imported for it."""
    module, _, name = tag.partition(":")
    kind = getattr(sys.modules[module], name)
    is_record = issubclass(kind, Enum | tuple) or is_dataclass(kind)
    if not is_record or not kind.__module__.startswith(OWN_MODULES):
        raise TypeError(f"{tag} is not plain data")
    return kind


def _checksum(data: bytes, key: str) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(CHECKSUM_BYTES, "little")
