"""YAML settings files, checked against a pydantic model."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from fewshot_core.errors import InputError

S = TypeVar("S", bound=BaseModel)
LARGEST_FILE = 1_000_000  # bytes


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_yaml(path: Path) -> dict[Any, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than {LARGEST_FILE:,} bytes. Give a settings file.")
        values = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold lines of 'key: value'.")
    return values


def read_settings(kind: type[S], path: Path, **overrides: Any) -> S:
    return check_settings(kind, read_yaml(path) | overrides, source=str(path))


def check_settings(kind: type[S], values: dict[str, Any], source: str) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = [
            _explained(kind, ".".join(map(str, fault["loc"])), fault["msg"])
            for fault in error.errors()
        ]
        raise InputError(f"Correct {source}. {' '.join(faults)}") from None


def _explained(kind: type[BaseModel], key: str, fault: str) -> str:
    if field := kind.model_fields.get(key):
        return f"{key}: {fault}." + (
            f" ({field.description.rstrip('.')}.)" if field.description else ""
        )
    meant = get_close_matches(key.lower(), kind.model_fields, 1)
    return f"{key}: {fault}." + (f" Is it {meant[0]}?" if meant and "." not in key else "")
