"""The gesture encoder for a depth camera, which sees a whole body and not only what moves."""

import torch
from torch import Tensor, nn

from fewshot_core.gestures.clips import VELOCITY
from fewshot_core.gestures.depth.clips import SUMMARY_WIDTH
from fewshot_core.gestures.depth.people import MOVING_POINTS
from fewshot_core.networks.gesture_encoder import Encoder, TemporalGraph

GRAPH_STRIDE = 4  # every fourth moving point is a node of the temporal graph
CELL = 0.2  # metres
FIRST_CELL = (-0.55, -0.7, -1.2)  # metres from the top of the head: away, left and up
CELLS = (5, 8, 9)
CHANNELS = 3  # what came, what went, and the body
GRID_WIDTH = CHANNELS * CELLS[0] * CELLS[1] * CELLS[2]
CHEST = (0.0, 0.0, -0.4, 0.0)  # the graph's origin
EDGE_WIDTH = 24
POINT_WIDTH = 48
WIDTH = 112


class BodyGraph(nn.Module):
    """The temporal graph of a step's moving points, and a soft occupancy grid of all of them."""

    def __init__(self) -> None:
        super().__init__()
        self.motion = TemporalGraph(EDGE_WIDTH, POINT_WIDTH)

    def forward(self, points: Tensor, following: Tensor) -> Tensor:
        columns = points.transpose(1, 2).contiguous()  # far faster on a CPU
        moving = columns[..., :MOVING_POINTS]
        change = moving[:, VELOCITY:]
        came_and_went = torch.cat([-change, change], 1).relu()
        body = columns[..., MOVING_POINTS:]
        grids = [_occupancy(moving, came_and_went), _occupancy(body, body[:, VELOCITY:] + 1)]
        nodes = points[:, :MOVING_POINTS:GRAPH_STRIDE] - points.new_tensor(CHEST)
        return torch.cat([self.motion(nodes, following), *grids], 1)


def body_encoder() -> Encoder:
    return Encoder(BodyGraph(), 2 * POINT_WIDTH + GRID_WIDTH + SUMMARY_WIDTH, WIDTH)


def _occupancy(columns: Tensor, weights: Tensor) -> Tensor:
    """[T, 4, P] points and their [T, C, P] weights. The root lets a hand count beside a trunk."""
    away, left, up = (_nearness(columns[:, axis : axis + 1], axis) for axis in range(3))
    upright = (away[:, :, None] * up[:, None]).flatten(1, 2)
    across = (weights[:, :, None] * left[:, None]).flatten(1, 2)
    return (across @ upright.transpose(1, 2)).flatten(1).sqrt()


def _nearness(coordinates: Tensor, axis: int) -> Tensor:
    """[T, cells, P]: each point is shared between the two nearest cells along the axis."""
    cells = torch.arange(CELLS[axis], device=coordinates.device, dtype=coordinates.dtype)
    places = ((coordinates - FIRST_CELL[axis]) / CELL).clamp(0, CELLS[axis] - 1)
    return (1 - (places - cells[:, None]).abs()).relu()
