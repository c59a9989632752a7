"""The statistics on which DENet's learned background decision rests.

They hold no features, so the decision favours no class. Gains and offsets bring each to about unit
size; the shipped weights were trained with them. Axes: B blocks, N voxels, C classes.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

QUERY_STATISTICS = 15
SUPPORT_STATISTICS = 5
PROPAGATED_VOTES = 2  # the first two: the ridge classifier's, and the prototypes' margin

MARGIN_GAIN = 3.0  # of the foreground's lead in cosine
PEAK_SHARPNESS = 6.0  # of the softmax that finds where a class is most likely
EXTENT_SHARPNESS = 6.0  # of the sigmoid that counts the voxels of a class
MIN_EXTENT = 1e-3  # of a block
LOG_EXTENT_SCALE = 3.0
LOG_EXTENT_OFFSET = 1.0
USUAL_LOG_VOXELS = 7.0  # about 1,100 in a block

MAX_LOG_EXAMPLES = 2.0  # about 7
SUPPORT_SCORE_GAIN = 2.0
LOG_SHARE_SCALE = 2.0
LOG_SHARE_OFFSET = 1.0
MIN_RIDGE_NORM = 1e-3
MAX_RIDGE_MARGIN = 3.0

VOTE_GAIN = 2.0  # logits for each unit of the propagated votes
PRIOR_LOGIT = -1.0


def support_statistics(
    metric: Tensor, shares: Tensor, weights: Tensor, ridge: Tensor, foreground_score: Tensor
) -> Tensor:
    """[SUPPORT_STATISTICS]: how many, how large and how consistent a class's examples are."""
    examples = weights.sum()
    foreground = weights * shares
    coherence = (foreground / foreground.sum() @ metric).norm()
    foreground_share = foreground.sum() / examples
    ridge_margin = foreground_score / ridge[:-1].norm().clamp(min=MIN_RIDGE_NORM)
    statistics = [
        examples.log().clamp(max=MAX_LOG_EXAMPLES),
        SUPPORT_SCORE_GAIN * foreground_score,
        SUPPORT_SCORE_GAIN * coherence,
        foreground_share.log() / LOG_SHARE_SCALE + LOG_SHARE_OFFSET,
        ridge_margin.clamp(max=MAX_RIDGE_MARGIN),
    ]
    return torch.stack(statistics)


def votes_of(ridge_score: Tensor, foreground_cosine: Tensor, background_cosine: Tensor) -> Tensor:
    """[B, N, C, 4], each about -1..1."""
    votes = [
        _signed(ridge_score),
        torch.tanh(MARGIN_GAIN * (foreground_cosine - background_cosine)),
        _signed(foreground_cosine),
        _signed(background_cosine),
    ]
    return torch.stack(votes, 3)


def decision_inputs(votes: Tensor, propagated: Tensor, metric: Tensor, support: Tensor) -> Tensor:
    """[B, N, C, QUERY_STATISTICS + SUPPORT_STATISTICS]: of each voxel, its block and the class."""
    peak_weights = (PEAK_SHARPNESS * propagated.sum(3)).softmax(1)
    peak_feature = F.normalize(peak_weights.transpose(1, 2) @ metric, dim=2)
    cosine_to_peak = (metric @ peak_feature.transpose(1, 2))[..., None]
    of_voxel = [votes, propagated, _signed(cosine_to_peak)]

    cosines = votes[..., PROPAGATED_VOTES:]
    measures = torch.cat([propagated, cosines, cosine_to_peak], 3)
    extent = torch.sigmoid(EXTENT_SHARPNESS * propagated).mean(1, keepdim=True)
    voxel_count = torch.ones_like(cosine_to_peak).sum(1, keepdim=True)
    of_block = [
        (peak_weights[..., None] * measures).sum(1, keepdim=True),
        (extent + MIN_EXTENT).log() / LOG_EXTENT_SCALE + LOG_EXTENT_OFFSET,
        voxel_count.log() - USUAL_LOG_VOXELS,
        support.expand(votes.shape[0], 1, -1, -1),
    ]
    for_each_voxel = torch.cat(of_block, 3).expand(-1, votes.shape[1], -1, -1)
    return torch.cat([*of_voxel, for_each_voxel], 3)


def plain_logits(propagated: Tensor) -> Tensor:
    """[B, N, C]: the decision before any training. The learned one is added to it."""
    return VOTE_GAIN * propagated.sum(3) + PRIOR_LOGIT


def _signed(values: Tensor) -> Tensor:
    """0..1 as -1..1."""
    return 2 * values - 1
