"""Distribution pooling (Oner et al. 2022): each feature's density over the bag, at a few points.

Its head has one hidden layer where the paper's has two.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Projecting, keep

FEATURES, BINS, BANDWIDTH = 32, 11, 0.1


def densities(values: Tensor, bins: int = BINS, bandwidth: float = BANDWIDTH) -> Tensor:
    """(..., N, F) in 0..1 -> (..., F, bins), each adding up to 1."""
    points = torch.linspace(0, 1, bins, device=values.device)
    kernels = (-0.5 * ((values.float().unsqueeze(-1) - points) / bandwidth).square()).exp().sum(-3)
    return kernels / kernels.sum(-1, keepdim=True)


class Distribution(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.narrowing = nn.Linear(spec.hidden_width, FEATURES)
        self.hidden = nn.Linear(FEATURES * BINS, spec.hidden_width)
        self.head = nn.Linear(spec.hidden_width, classes)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        pooled = densities(self.narrowing(drop(embedded)).sigmoid()).flatten(-2)
        return BagOutputs(self.head(self.hidden(BINS * pooled - 1).relu()).float())
