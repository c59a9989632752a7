"""Label propagation as AttMPTI and DENet publish it: over one graph of prototypes and query.

Axes: G nodes, the prototypes first. Any leading axes are a batch.
"""

import math

import torch
from torch import Tensor, nn

NEIGHBOURS = 200  # in feature space
NEIGHBOUR_SHARE = 0.99  # the paper's alpha
PROPAGATION_STEPS = 48
MIN_DEGREE = 1e-6
INITIAL_SHARPNESS = 10.0  # of the Gaussian, per unit of cosine
INITIAL_GAIN = 0.3  # logits for each unit of the propagated labels

# The heavy-ball method's best step and momentum, for eigenvalues within 1 -+ NEIGHBOUR_SHARE.
_LOW = math.sqrt(1 - NEIGHBOUR_SHARE)
_HIGH = math.sqrt(1 + NEIGHBOUR_SHARE)
STEP = 4 / (_HIGH + _LOW) ** 2
MOMENTUM = ((_HIGH - _LOW) / (_HIGH + _LOW)) ** 2


class FeatureGraph(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(INITIAL_SHARPNESS)))
        self.log_gain = nn.Parameter(torch.tensor(math.log(INITIAL_GAIN)))
        self.bias = nn.Parameter(torch.tensor(0.0))

    def weights(self, nodes: Tensor) -> Tensor:
        """[G, G] symmetric Gaussian weights between unit vectors that are neighbours."""
        cosines = nodes @ nodes.transpose(-1, -2)
        index = torch.arange(nodes.shape[-2], device=nodes.device)
        with torch.no_grad():
            farthest = cosines.topk(NEIGHBOURS + 1, dim=-1).values[..., -1:]
            is_edge = ((cosines >= farthest) & (index[:, None] != index)).float()
        gaussian = (self.log_sharpness.exp() * (cosines - 1)).exp()
        return gaussian * (is_edge + is_edge.transpose(-1, -2))

    def forward(self, weights: Tensor, labels: Tensor, kept: Tensor) -> Tensor:
        """[G] logits from `labels` of +1, -1 and 0, on the graph of the nodes that are `kept`."""
        degrees = (weights @ kept[..., None]).clamp(min=MIN_DEGREE)
        scales = kept[..., None] * degrees.rsqrt()
        normalised = scales * weights * scales.transpose(-1, -2)
        propagated = propagate_densely(normalised, (kept * labels)[..., None])[..., 0]
        return self.log_gain.exp() * propagated + self.bias


def propagate_densely(normalised: Tensor, labels: Tensor) -> Tensor:
    """(I - aS)^-1 Y. By iteration, as TensorRT has no inverse; exactly where gradients flow."""
    if normalised.requires_grad:
        identity = torch.eye(normalised.shape[-1], device=normalised.device)
        return torch.linalg.solve(identity - NEIGHBOUR_SHARE * normalised, labels)
    solution = labels
    velocity = torch.zeros_like(labels)
    for _ in range(PROPAGATION_STEPS):
        residual = labels + NEIGHBOUR_SHARE * (normalised @ solution) - solution
        velocity = MOMENTUM * velocity + STEP * residual
        solution = solution + velocity
    return solution
