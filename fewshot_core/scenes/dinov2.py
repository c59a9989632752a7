"""Where DINOv2-small's weights are. They are 88 MB, so they are fetched once instead of shipped."""

import hashlib
from pathlib import Path

import huggingface_hub  # it loads its parts on first use

from fewshot_core.errors import ModelError

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def fetch_weights() -> Path:
    try:
        return _checked(Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE)))
    except OSError as error:
        raise ModelError(f"Cannot fetch {REPOSITORY} from huggingface.co: {error}") from error


def find_weights(folder: Path | None = None) -> Path | None:
    """The weights in the user's folder, or else the fetched ones, if any. Never uses the network."""
    if folder is not None:
        return _checked(folder / FILE)
    cached = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE)
    return _checked(Path(cached)) if isinstance(cached, str) else None


def _checked(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"{path} does not exist. Copy {FILE} of {REPOSITORY} there.")
    if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise ModelError(
            f"{path} is not {FILE} of {REPOSITORY}: its hash differs. Delete it and fetch it again."
        )
    return path
