"""Gated attention MIL (Ilse, Tomczak and Welling 2018).

It departs from the paper in standardising features first, and in applying the linear head to each
patch before pooling rather than after. The slide's logits are the same, and each patch gets scores.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec


class PatchOutputs(NamedTuple):
    attention_logits: Tensor
    """(..., N)"""
    scores: Tensor
    """(..., N, C)"""

    def pooled(self) -> Tensor:
        """Return the bag's logits (..., C)."""
        return (self.attention_logits.softmax(-1).unsqueeze(-1) * self.scores).sum(-2)

    def pooled_within(self, members: Tensor) -> Tensor:
        """Return the logits (M, C) of each sub-bag, given which patches are in it (M, N)."""
        return self.attention_logits.where(members, -torch.inf).softmax(-1) @ self.scores


class GatedAttention(nn.Module):
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__()
        self.register_buffer("feature_mean", torch.zeros(spec.feature_width))
        self.register_buffer("feature_scale", torch.ones(spec.feature_width))
        self.projection = nn.Linear(spec.feature_width, spec.hidden_width)
        self.gates = nn.Linear(spec.hidden_width, 2 * spec.attention_width)
        self.attention = nn.Linear(spec.attention_width, 1)
        self.head = nn.Linear(spec.hidden_width, classes)
        self.dropout = spec.dropout

    def forward(self, features: Tensor) -> PatchOutputs:
        return self.read(self.embed(features), dropout=self.training)

    def embed(self, features: Tensor) -> Tensor:
        """(..., N, D) -> (..., N, H). It has no dropout, so repeated passes can share it."""
        return torch.relu(self.projection((features - self.feature_mean) * self.feature_scale))

    def read(
        self, embedded: Tensor, *, dropout: bool, generator: torch.Generator | None = None
    ) -> PatchOutputs:
        rate = self.dropout if dropout else 0
        hidden = _drop(embedded, rate, generator)
        content, gate = self.gates(hidden).chunk(2, dim=-1)
        gated = _drop(content.tanh() * gate.sigmoid(), rate, generator)
        return PatchOutputs(self.attention(gated).squeeze(-1).float(), self.head(hidden).float())


def _drop(values: Tensor, rate: float, generator: torch.Generator | None) -> Tensor:
    """Dropout that takes a generator, so that seeding it disturbs no other thread."""
    if rate == 0:
        return values
    return values * torch.empty_like(values).bernoulli_(1 - rate, generator=generator) / (1 - rate)
