"""A baseline after Pantomime (Palipana et al., 2021): PointNet++ by step, then an LSTM."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot_core.networks.gesture_encoder import EMBEDDING
from fewshot_core.networks.graphs import gather, nearest
from fewshot_core.networks.layers import Dense

CENTRE_STRIDE = 4
GROUP_SIZE = 6
GROUP_GAIN = 4.0  # these bring the inputs near unit size
CENTRE_GAIN = 2.0


class Pantomime(nn.Module):
    """It has the temporal graph encoder's interface, so that both train and score alike."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 48), nn.ReLU())
        self.whole = nn.Sequential(Dense(48 + 4, 96), nn.ReLU(), Dense(96, 128), nn.ReLU())
        self.lstm = nn.LSTM(128, 192, 2, batch_first=True)
        self.embedding = Dense(192, EMBEDDING)

    def forward(
        self, points: Tensor, _following: Tensor, _summary: Tensor, phases: Tensor
    ) -> tuple[Tensor, ...]:
        centres = points[:, CENTRE_STRIDE // 2 :: CENTRE_STRIDE]
        groups = gather(points, nearest(centres, points, GROUP_SIZE)) - centres[:, :, None]
        local = self.local(GROUP_GAIN * groups).amax(2)
        frames = self.whole(torch.cat([local, CENTRE_GAIN * centres], 2)).amax(1)
        tracks = (phases @ frames).float()
        with torch.autocast(points.device.type, enabled=False):
            states, _ = self.lstm(tracks)
            vectors = F.normalize(self.embedding(states.mean(1)))
        return vectors, tracks, torch.zeros_like(vectors[:, 0])
