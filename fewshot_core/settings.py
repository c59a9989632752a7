"""YAML settings files, checked against a pydantic model."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from fewshot_core.errors import InputError

S = TypeVar("S", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_settings(kind: type[S], path: Path, **overrides: Any) -> S:
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold lines of 'key: value'.")
    return check_settings(kind, values | overrides, source=str(path))


def check_settings(kind: type[S], values: dict[str, Any], source: str) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"Correct {source}. {faults}") from error
