"""A map's file: a line that names the format, a SHA-256 of the rest, and plain arrays."""

import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.library.store import TaughtClass
from fewshot_core.mapping.evidence import LandmarkEvidence
from fewshot_core.mapping.landmark import Landmark
from fewshot_core.mapping.surroundings import Surroundings

SIGNATURE = b"fewshot map, format 1\n"
DIGEST_BYTES = 32
MAX_FILE_BYTES = 200_000_000  # a full map takes 130 MB


@dataclass(frozen=True)
class StoredMap:
    frame: str
    last_id: int
    classes: dict[int, TaughtClass]  # by kind
    landmarks: list[Landmark]
    surroundings: Surroundings


class _LandmarkRecord(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)

    id: int = Field(gt=0)
    voxel_size: float = Field(gt=0)
    evidence: LandmarkEvidence
    last_seen: float
    floor: float


class _Index(BaseModel):
    frame: str
    last_id: int = Field(ge=0)
    classes: dict[int, TaughtClass]
    landmarks: list[_LandmarkRecord]


def write_map(path: Path, stored: StoredMap) -> None:
    """The file appears whole or not at all."""
    content = safetensors.numpy.save(_arrays_of(stored))
    try:
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("wb") as file:
                file.writelines([SIGNATURE, sha256(content).digest(), content])
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def read_map(path: Path) -> StoredMap:
    digest, content = _read_signed(path)
    damaged = InputError(f"The map {path} is cut off or damaged. Copy it again, or make a new one.")
    if sha256(content).digest() != digest:
        raise damaged
    try:
        return _map_of(safetensors.numpy.load(content))
    except (safetensors.SafetensorError, LookupError, ValueError) as error:
        raise damaged from error


def _read_signed(path: Path) -> tuple[bytes, bytes]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the map's path.")
    try:
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) == SIGNATURE and path.stat().st_size <= MAX_FILE_BYTES:
                return file.read(DIGEST_BYTES), file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    raise InputError(f"{path} is not a map that this version of fewshot saved. Name another file.")


def _arrays_of(stored: StoredMap) -> dict[str, Array]:
    index = _Index(
        frame=stored.frame,
        last_id=stored.last_id,
        classes={
            kind: TaughtClass(one.name, one.label, ()) for kind, one in stored.classes.items()
        },
        landmarks=[_LandmarkRecord.model_validate(one) for one in stored.landmarks],
    )
    arrays = {"index": np.frombuffer(index.model_dump_json().encode(), np.uint8)}
    for one in stored.landmarks:
        arrays[f"object {one.id}"] = np.column_stack([one.points, one.support])
    voxels = stored.surroundings.voxels()
    arrays |= {name: voxels[name] for name in ("point", "kind", "votes")}
    return {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _map_of(arrays: dict[str, Array]) -> StoredMap:
    index = _Index.model_validate_json(arrays["index"].tobytes())
    landmarks = [_landmark_of(one, arrays[f"object {one.id}"]) for one in index.landmarks]
    surroundings = Surroundings()
    surroundings.add(arrays["point"], arrays["kind"], arrays["votes"])
    return StoredMap(index.frame, index.last_id, index.classes, landmarks, surroundings)


def _landmark_of(record: _LandmarkRecord, rows: Floats) -> Landmark:
    return Landmark(points=rows[:, :3], support=rows[:, 3], **dict(record))
