from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fewshot_core.runtime.backends import open_engine
from fewshot_core.runtime.model_folder import SHIPPED, ModelFolder
from fewshot_core.scenes.camera.card import Parts, SceneCard
from fewshot_core.scenes.camera.support import METRIC

torch = pytest.importorskip("torch")
from fewshot_core.networks import denet, feature_graph, graphs  # noqa: E402
from fewshot_core.training.scenes.model import load_scene_model  # noqa: E402
from fewshot_core.training.scenes.onnx_graphs import scene_graphs  # noqa: E402

FOREGROUND_PROTOTYPES = Parts().prototypes[0]
PROTOTYPES = sum(Parts().prototypes)
FOLD_MODELS = sorted((Path(__file__).parents[2] / "benchmarks/models").glob("scenes-*"))


@pytest.mark.parametrize("path", [SHIPPED / "scenes", *FOLD_MODELS], ids=lambda path: path.name)
def test_a_model_folder_is_what_its_weights_export_today(path, dinov2):
    folder = ModelFolder(SceneCard, path)
    exported = scene_graphs(load_scene_model(folder), with_image=True, with_clicks=True)
    assert exported.keys() == folder.card.networks.keys()
    for name, graph in exported.items():
        network = folder.network(name, dinov2 if graph.borrowed else None)
        assert network.shapes == {tensor: graph.shape_range(tensor) for tensor in graph.sample}
        exact = replace(network, tolerates_rounding=False)
        shipped = open_engine(exact, "cpu", threads=1).run(**network.sample)
        with torch.no_grad():
            outputs = graph.module(*map(torch.from_numpy, network.sample.values()))
        if torch.is_tensor(outputs):
            outputs = [outputs]
        for output, value in zip(graph.outputs, outputs, strict=True):
            np.testing.assert_allclose(shipped[output], value, atol=1e-3, err_msg=name)


def test_propagation_approaches_the_dense_inverse():
    rng = np.random.default_rng(0)
    graph, affinity = rng.integers(50, size=(50, 6)), rng.dirichlet(np.ones(6), 50)
    votes, dense = rng.normal(size=(50, 2)), np.zeros((50, 50))
    np.add.at(dense, (np.arange(50)[:, None], graph), affinity)
    exact = (1 - graphs.NEIGHBOUR_SHARE) * np.linalg.solve(
        np.eye(50) - graphs.NEIGHBOUR_SHARE * dense, votes
    )
    np.testing.assert_allclose(
        graphs.propagate(
            *(torch.from_numpy(x[None]) for x in (votes, graph, affinity)), denet.PROPAGATION_STEPS
        )[0],
        exact,
        atol=0.01,
    )


def test_the_feature_graph_gives_what_the_papers_inverse_gives():
    torch.manual_seed(0)
    side = torch.arange(500) % 2 * 2.0 - 1
    nodes = torch.nn.functional.normalize(torch.randn(500, 16) + side[:, None])
    labels = side * (torch.arange(500) < 40)
    graph = feature_graph.FeatureGraph()
    weights = graph.weights(nodes)
    exact = graph(weights, labels, kept=torch.ones(500))
    with torch.no_grad():
        iterated = graph(weights, labels, kept=torch.ones(500))
    assert torch.equal(exact.sign(), side)
    assert (iterated - exact).abs().max() < 0.02 * exact.abs().max()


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
