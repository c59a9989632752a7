"""Training further starts from the torch weights, so they must be the network that is run."""

import numpy as np
import pytest

from fewshot_core.gestures.card import GestureCard
from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.model_folder import ModelFolder

torch = pytest.importorskip("torch")
from fewshot_core.networks.gesture_embedder import Embedder  # noqa: E402
from fewshot_core.training.loop import load_weights  # noqa: E402


def test_the_shipped_weights_give_the_shipped_encoders_embeddings():
    folder = ModelFolder(GestureCard)
    network = folder.network("encoder")
    embedder = Embedder().eval()
    load_weights(embedder, folder.path / "weights.safetensors", prefix="")
    with torch.no_grad():
        expected, _ = embedder(*map(torch.from_numpy, network.sample.values()))
    found, _ = open_engine(network, "cpu", threads=1).run(**network.sample).values()
    assert np.sum(found * expected.numpy(), axis=1).min() > 0.9999
