"""A baseline in the style of Pantomime (Palipana et al., 2021): PointNet++ on eight parts of a clip, then an LSTM."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.gesture_encoder import EMBEDDING
from fewshot_core.networks.graphs import gather, nearest
from fewshot_core.networks.layers import Dense

CENTRE_STRIDE, GROUP = 4, 6


class Pantomime(nn.Module):
    """It has the temporal graph encoder's interface, so that both train and score alike."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 48), nn.ReLU())
        self.whole = nn.Sequential(Dense(48 + 4, 96), nn.ReLU(), Dense(96, 128), nn.ReLU())
        self.lstm, self.embedding = nn.LSTM(128, 192, 2, batch_first=True), Dense(192, EMBEDDING)

    def forward(
        self, points: Tensor, _following: Tensor, _summary: Tensor, phases: Tensor
    ) -> tuple[Tensor, ...]:
        centres = points[:, CENTRE_STRIDE // 2 :: CENTRE_STRIDE]
        groups = gather(points, nearest(centres, points, GROUP)) - centres[:, :, None]
        frames = self.whole(torch.cat([self.local(4 * groups).amax(2), 2 * centres], 2)).amax(1)
        track = (phases @ frames).float()
        with torch.autocast(points.device.type, enabled=False):
            vectors = F.normalize(self.embedding(self.lstm(track)[0].mean(1)))
        return vectors, track, 0 * vectors[:, 0]
