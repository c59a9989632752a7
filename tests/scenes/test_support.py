import numpy as np
import pytest

from fewshot_core.scenes.camera.nodes import Nodes
from fewshot_core.scenes.camera.support import FOREGROUND_NODES, ExampleNodes, support_of


@pytest.mark.parametrize("lookalikes", [0, 1, FOREGROUND_NODES - 1, FOREGROUND_NODES, 99])
def test_what_was_clicked_is_kept_however_many_larger_nodes_look_like_it(lookalikes):
    nodes = Nodes(np.eye(100), np.zeros((100, 2)), points=np.arange(100.0, 0, -1))
    shares = np.where(np.arange(100) < lookalikes, 0.8, 0.0)
    shares[-1] = 1
    example = ExampleNodes.choose(nodes, shares, is_partial=True)
    shot = example.shot
    assert shot.weights[shot.shares == 1].sum() > 0
    assert np.count_nonzero(shot.shares) == min(lookalikes + 1, FOREGROUND_NODES)
    assert np.count_nonzero(support_of([example] * 30).shares == 1) == 30
