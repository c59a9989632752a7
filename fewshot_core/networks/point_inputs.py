"""The point network's inputs: measures of shape that no turn about z or level shift changes.

Gains and offsets bring each input to about unit size. The shipped weights were trained with them.
"""

import torch
from torch import Tensor

from fewshot_core.networks.graphs import gather
from fewshot_core.scenes.camera.voxels import COLOUR, HAS_COLOUR, NORMAL, POSITION, SIZE, TEXTURE

NODE_INPUTS = 16
EDGE_INPUTS = 9
Z = 2  # in a vector
ZZ = 8  # in a flattened 3 x 3 tensor

MIN_HEIGHT = -0.5  # metres
MAX_HEIGHT = 3.5  # metres
USUAL_HEIGHT = 1.0  # metres
HEIGHT_BANDS = (  # centre and width in metres
    (0.0, 0.1),  # floors
    (0.45, 0.2),  # seats
    (0.85, 0.2),  # tables and counters
)
MAX_RISE = 4.0  # metres above a block's lowest voxel
USUAL_RISE = 2.0  # metres
USUAL_VOXEL_SIZE = 0.08  # metres
SHAPE_GAIN = 2.0
BRIGHTNESS_GAIN = 3.0
RED_BLUE_GAIN = 4.0
GREEN_GAIN = 8.0
TEXTURE_GAIN = 3.0
DARK_LEVEL = 0.2  # added to the brightness, so that noise in the dark gives no hue
LENGTH_SCALE = 2.0  # in usual edge lengths
PLANE_DISTANCE_GAIN = 4.0  # for each usual edge length
SCATTER_REGULARISER = 2e-3  # of the trace; it gives a line of points a normal too
MIN_SCATTER = 1e-9  # square metres
MIN_SQUARED_LENGTH = 1e-8  # square metres


def centred_positions(voxels: Tensor) -> Tensor:
    """Small enough to be squared in float32."""
    return voxels[..., POSITION] - voxels[..., POSITION].mean(1, keepdim=True)


def edge_vectors(positions: Tensor, graph: Tensor) -> Tensor:
    """[B, N, k, 3] from each node to its neighbours."""
    return gather(positions, graph) - positions[:, :, None]


def fitted_normals(edges: Tensor) -> Tensor:
    """[B, N, 9] normal tensors, as in `scenes.voxels`: the adjugate of the neighbours' scatter."""
    centred = edges - edges.mean(2, keepdim=True)
    scatter = centred.transpose(2, 3) @ centred
    trace = centred.square().sum((2, 3))[..., None]
    xx, xy, xz, _, yy, yz, _, _, zz = (scatter.flatten(2) / (trace + MIN_SCATTER)).unbind(2)
    xx = xx + SCATTER_REGULARISER
    yy = yy + SCATTER_REGULARISER
    zz = zz + SCATTER_REGULARISER
    n_xx = yy * zz - yz * yz
    n_yy = xx * zz - xz * xz
    n_zz = xx * yy - xy * xy
    n_xy = xz * yz - xy * zz
    n_xz = xy * yz - xz * yy
    n_yz = xy * xz - xx * yz
    adjugate = torch.stack([n_xx, n_xy, n_xz, n_xy, n_yy, n_yz, n_xz, n_yz, n_zz], 2)
    return adjugate / (n_xx + n_yy + n_zz)[..., None]


def node_inputs(voxels: Tensor, neighbourhood_normals: Tensor) -> Tensor:
    """[B, N, NODE_INPUTS]."""
    inputs = [
        *_height_inputs(voxels[..., Z]),
        *_surface_inputs(voxels[..., NORMAL]),
        *_surface_inputs(neighbourhood_normals),
        *_colour_inputs(voxels[..., COLOUR]),
        TEXTURE_GAIN * voxels[..., TEXTURE].sqrt(),
        voxels[..., HAS_COLOUR],
        torch.log(voxels[..., SIZE] / USUAL_VOXEL_SIZE),
    ]
    return torch.stack(inputs, 2)


def edge_inputs(edges: Tensor, normals: Tensor, graph: Tensor, usual_length: float) -> Tensor:
    """[B, N, k, EDGE_INPUTS]: how each neighbour lies relative to a node and to both surfaces."""
    length = edges.square().sum(3).add(MIN_SQUARED_LENGTH).sqrt()
    direction = edges / length[..., None]
    their_normals = gather(normals, graph)
    along_own_normal = direction @ normals.reshape(*normals.shape[:2], 3, 3)
    direction_tensor = (direction[..., :, None] * direction[..., None, :]).flatten(3)
    # The sines of the edge's angles with the surfaces at its two ends.
    own_sine = (along_own_normal * direction).sum(3).abs().sqrt()
    their_sine = (direction_tensor * their_normals).sum(3).abs().sqrt()
    plane_distance = own_sine * length
    normal_agreement = (their_normals * normals[:, :, None]).sum(3)
    inputs = [
        SHAPE_GAIN * torch.tanh(edges[..., Z] / (LENGTH_SCALE * usual_length)),
        SHAPE_GAIN * torch.tanh(length / (LENGTH_SCALE * usual_length)),
        direction[..., Z],
        direction[..., Z].abs(),
        SHAPE_GAIN * own_sine,
        SHAPE_GAIN * torch.tanh(plane_distance * (PLANE_DISTANCE_GAIN / usual_length)),
        SHAPE_GAIN * their_sine,
        SHAPE_GAIN * normal_agreement,
        SHAPE_GAIN * along_own_normal[..., Z],
    ]
    return torch.stack(inputs, 3)


def _height_inputs(height: Tensor) -> list[Tensor]:
    bands = [torch.exp(-torch.square((height - centre) / width)) for centre, width in HEIGHT_BANDS]
    rise = height - height.amin(1, keepdim=True)
    return [
        height.clamp(MIN_HEIGHT, MAX_HEIGHT) - USUAL_HEIGHT,
        *bands,
        rise.clamp(max=MAX_RISE) / USUAL_RISE,
    ]


def _surface_inputs(normals: Tensor) -> list[Tensor]:
    levelness = normals[..., ZZ]
    flatness = normals.square().sum(2)
    return [SHAPE_GAIN * levelness, SHAPE_GAIN * flatness]


def _colour_inputs(colour: Tensor) -> list[Tensor]:
    red, green, blue = colour.unbind(2)
    brightness = colour.mean(2)
    return [
        BRIGHTNESS_GAIN * brightness,
        BRIGHTNESS_GAIN * (brightness - brightness.mean(1, keepdim=True)),
        RED_BLUE_GAIN * (red - blue) / (brightness + DARK_LEVEL),
        GREEN_GAIN * (green - brightness) / (brightness + DARK_LEVEL),
    ]
