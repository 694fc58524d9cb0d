"""Attention over the patches of two scales together (Hashimoto et al. 2020).

Each scale has its own projection of one frozen encoder, where the paper trains an encoder a scale.
A patch and its context act as one player, with their summed weight, so Shapley values stay exact.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import Aggregator, Drop, PatchOutputs, keep


class ScaleAttention(AttentionMil):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.projection = nn.Linear(spec.feature_width // 2, spec.hidden_width)
        self.context = nn.Linear(spec.feature_width // 2, spec.hidden_width)

    def embed(self, features: Tensor) -> Tensor:
        own, around = Aggregator.embed(self, features).chunk(2, dim=-1)
        return torch.cat([self.projection(own), self.context(around)], dim=-1).relu()

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        logits, scores = super().read(torch.unflatten(embedded, -1, (2, -1)), drop)
        assert logits is not None
        return PatchOutputs(logits.logsumexp(-2), (logits.softmax(-2) * scores).sum(-2))
