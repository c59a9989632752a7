import numpy as np
import pytest

from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.model_folder import ModelFolder
from fewshot_core.scenes.blocks import cut_blocks
from fewshot_core.scenes.card import SceneCard
from fewshot_core.scenes.support import FOREGROUND_PROTOTYPES, METRIC, PROTOTYPES
from fewshot_core.scenes.voxels import voxelise
from fewshot_core.simulate.room import furnished_room

torch = pytest.importorskip("torch")
from safetensors.torch import load_file  # noqa: E402

from fewshot_core.networks import denet, graphs  # noqa: E402
from fewshot_core.training.scenes.model import SceneModel  # noqa: E402


def test_the_shipped_weights_are_those_of_the_onnx_files():
    folder = ModelFolder(SceneCard)
    model = SceneModel(denet.Parts(**folder.card.recipe["parts"])).eval()
    model.load_state_dict(load_file(folder.path / "weights.safetensors"))
    voxels = voxelise(furnished_room(0).cloud().reshape(-1, 6))
    blocks = voxels.descriptors[cut_blocks(voxels.positions).members]
    with torch.no_grad():
        expected = model.encoder(torch.from_numpy(blocks))[0].numpy()
    assert (
        abs(
            open_engine(folder.network("points"), "cpu").run(voxels=blocks)["encoded"] - expected
        ).mean()
        < 1e-3
    )


def test_propagation_approaches_the_dense_inverse():
    rng = np.random.default_rng(0)
    graph, affinity = rng.integers(50, size=(50, 6)), rng.dirichlet(np.ones(6), 50)
    votes, dense = rng.normal(size=(50, 2)), np.zeros((50, 50))
    np.add.at(dense, (np.arange(50)[:, None], graph), affinity)
    exact = (1 - graphs.NEIGHBOUR_SHARE) * np.linalg.solve(np.eye(50) - graphs.NEIGHBOUR_SHARE * dense, votes)
    np.testing.assert_allclose(
        graphs.propagate(
            *(torch.from_numpy(x[None]) for x in (votes, graph, affinity)), denet.PROPAGATION_STEPS
        )[0],
        exact,
        atol=0.01,
    )


def test_purification_drops_a_prototype_on_the_wrong_side_but_never_a_whole_side():
    foreground, (thing, other) = (
        torch.arange(PROTOTYPES) < FOREGROUND_PROTOTYPES,
        torch.eye(METRIC)[:2],
    )
    metric, logits = torch.stack([thing, other])[None], torch.tensor([[[3.0], [-3.0]]])
    prototypes = torch.where(foreground[:, None], thing, other)[None, None].clone()
    prototypes[0, 0, 5] = other

    def dropped(logits):
        return denet.purify(
            metric, prototypes, logits, foreground.float(), torch.zeros(1, 1, PROTOTYPES)
        )[0, 0]

    assert dropped(logits).nonzero().ravel().tolist() == [5]
    assert not dropped(-logits.abs()).any()
    assert not dropped(-logits)[~foreground].all()
