"""Small layers that both networks use."""

from torch import Tensor, nn


class Dense(nn.Module):
    """A linear map and batch normalisation over the last axis, of a tensor of any rank."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, values: Tensor) -> Tensor:
        if self.training:
            return self.norm(self.linear(values).flatten(0, -2)).view(*values.shape[:-1], -1)
        assert self.norm.running_mean is not None and self.norm.running_var is not None
        scale = self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()
        shift = self.norm.bias - scale * self.norm.running_mean
        return nn.functional.linear(values, scale[:, None] * self.linear.weight, shift)


class Residual(nn.Module):
    """A two-layer perceptron added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), Dense(2 * width, width, gain=0.1)
        )

    def forward(self, values: Tensor) -> Tensor:
        return values + self.layers(values)
