"""Finds an image backbone's weights. They are large, so they are fetched once, not shipped."""

import hashlib
from pathlib import Path

import huggingface_hub  # it loads its parts on first use

from fewshot_core.errors import ModelError
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.camera.card import Backbone, SceneCard

WEIGHTS_FILE = "model.safetensors"


def backbone_of(model: str | Path | None = None) -> Backbone:
    """The backbone of the scene model in that folder, or of the shipped one."""
    folder = ModelFolder(SceneCard, model)
    if folder.card.backbone is None:
        raise ModelError(f"{folder.path} reads no images, so it needs no image backbone.")
    return folder.card.backbone


def fetch_weights(backbone: Backbone) -> Path:
    try:
        downloaded = huggingface_hub.hf_hub_download(backbone.name, WEIGHTS_FILE)
    except OSError as error:
        raise ModelError(f"Cannot fetch {backbone.name} from huggingface.co: {error}") from error
    return _checked(Path(downloaded), backbone)


def find_weights(backbone: Backbone, folder: Path | None = None) -> Path | None:
    """The weights in the user's folder, or else the fetched ones. It never uses the network."""
    if folder is not None:
        return _checked(folder / WEIGHTS_FILE, backbone)
    cached = huggingface_hub.try_to_load_from_cache(backbone.name, WEIGHTS_FILE)
    if not isinstance(cached, str):
        return None
    return _checked(Path(cached), backbone)


def _checked(path: Path, backbone: Backbone) -> Path:
    expected = f"{WEIGHTS_FILE} of {backbone.name}"
    if not path.is_file():
        raise ModelError(f"{path} does not exist. Copy {expected} there.")
    if hashlib.sha256(path.read_bytes()).hexdigest() != backbone.sha256:
        raise ModelError(
            f"{path} is not {expected}: its hash differs. Delete it and fetch it again."
        )
    return path
