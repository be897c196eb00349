"""Runs small encoders with PyTorch, for tests/numeric/test_encoder.c to compare with.

    python tests/reference/reference_encoder.py > tests/data/encoder.json

Inputs and weights come from a formula that the test shares, so only the results are stored.
"""

import json
import math

import torch
from torch import nn

ROWS = 3

# Each is Rondo's text, the shape of one input with channels last, and the same layers in PyTorch.
CASES: list[tuple[str, tuple[int, ...], list[nn.Module]]] = [
    (
        "conv 5x6 same tanh, maxpool 2, conv 4x3 same tanh, maxpool 2",
        (15, 3),
        [
            *(nn.Conv1d(3, 5, 6, padding="same"), nn.Tanh(), nn.MaxPool1d(2)),
            *(nn.Conv1d(5, 4, 3, padding="same"), nn.Tanh(), nn.MaxPool1d(2)),
        ],
    ),
    (
        "conv 4x4 stride 2, conv 3x3x2 stride 2 linear",
        (15, 13, 2),
        [nn.Conv2d(2, 4, 4, stride=2), nn.ReLU(), nn.Conv2d(4, 3, (3, 2), stride=2)],
    ),
    (
        "avgpool 2, conv 3x2 same, maxpool 2, conv 2x3 same tanh, avgpool 3x1",
        (13, 11, 2),
        [
            *(nn.AvgPool2d(2), nn.Conv2d(2, 3, 2, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(3, 2, 3, padding="same"), nn.Tanh(), nn.AvgPool2d((3, 1))),
        ],
    ),
    (
        # PyTorch has no strided "same", so this pads as Keras does: the larger half comes after.
        "conv 3x1 tanh, conv 2x3 stride 2 same tanh",
        (6, 7, 2),
        [
            *(nn.Conv2d(2, 3, 1), nn.Tanh()),
            *(nn.ZeroPad2d((1, 1, 0, 1)), nn.Conv2d(3, 2, 3, stride=2), nn.Tanh()),
        ],
    ),
]


def pattern(shape: tuple[int, ...], salt: int) -> torch.Tensor:
    i = torch.arange(math.prod(shape))
    return ((31 * i * i + 17 * i + 101 * salt) % 1009 / 1009 - 0.5).reshape(shape)


def in_rondo_order(parameter: torch.Tensor) -> torch.Tensor:
    """A view of [filters, channels, *kernel] as [*kernel, channels, filters]."""
    if parameter.dim() == 1:
        return parameter
    return parameter.permute(*range(2, parameter.dim()), 1, 0)


def numbers(tensor: torch.Tensor) -> list[float]:
    return [round(value, 7) for value in tensor.flatten().tolist()]


def run(text: str, shape: tuple[int, ...], layers: list[nn.Module]) -> dict[str, object]:
    network = nn.Sequential(*layers).double()
    parameters = list(network.parameters())
    for index, parameter in enumerate(parameters):
        view = in_rondo_order(parameter.data)
        view.copy_(pattern(view.shape, 2 + index))
    features = network(pattern((ROWS, *shape), 0).movedim(-1, 1)).movedim(1, -1)
    gradients = torch.autograd.grad(features, parameters, pattern(features.shape, 1))
    return {
        "layers": text,
        "shape": shape,
        "features": numbers(features),
        "gradients": [numbers(in_rondo_order(gradient)) for gradient in gradients],
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    print("[\n" + ",\n".join(json.dumps(run(*case)) for case in CASES) + "\n]")


if __name__ == "__main__":
    main()
