"""Confounder adjustment (Lin et al. 2023): attention to a dictionary of kinds of slide.

The dictionary clusters the slides' mean features, which needs no first round of training. What the
slide draws from it is added to the logits, as joining it before a linear head would do.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Drop, Lesson, keep
from mil_viewer.model.aggregators.wrapper import Build, Wrapper
from mil_viewer.model.clustering import k_means

CONFOUNDERS = 8


class Confounders(Wrapper):
    dictionary: Tensor

    def __init__(self, spec: AggregatorSpec, classes: int, build: Build) -> None:
        super().__init__(spec, classes, build)
        self.register_buffer("dictionary", torch.zeros(CONFOUNDERS, spec.feature_width))
        self.query, self.key = (nn.Linear(spec.feature_width, spec.attention_width) for _ in "qk")
        self.head = nn.Linear(spec.feature_width, classes)

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        super().prepare(patches, bag_means)
        self.dictionary = k_means(Aggregator.embed(self, bag_means), CONFOUNDERS)

    def embed(self, features: Tensor) -> Tensor:
        queries = self.query(Aggregator.embed(self, features))
        return torch.cat([self.inner.embed(features).float(), queries.float()], dim=-1)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        width = self.spec.attention_width
        logits, attention = self.inner.pool(embedded[..., :-width], drop)
        likeness = embedded[..., -width:].mean(-2) @ self.key(self.dictionary).T / width**0.5
        drawn = likeness.float().softmax(-1) @ self.dictionary / CONFOUNDERS
        return BagOutputs(logits + self.head(drawn).float(), attention)

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        return self.inner.own_loss(embedded[..., : -self.spec.attention_width], outputs, lesson)
