"""A linear map that makes things of one kind more alike. It carries over to kinds that it was not fitted on."""

from collections.abc import Sequence

import torch
from torch import Tensor


def within_class_whitening(
    everything: Tensor, classes: Sequence[Tensor], outputs: int, softness: float
) -> Tensor:
    """[D, outputs]: plays down the directions in which a class's members differ, and keeps the strongest left."""
    within = torch.stack([members.T.cov() for members in classes]).mean(0)
    variances, axes = torch.linalg.eigh(within)
    whitening = axes * (variances / variances.mean() + softness).rsqrt()
    return whitening @ torch.linalg.eigh((everything @ whitening).T.cov())[1].flip(1)[:, :outputs]
