"""A histogram of visual words (Gadermayr et al. 2021), or one for each scale (Tschuchnig 2020).

Its classifier is linear, where the papers use an SVM. So its Shapley values are exact.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import Drop, PatchOutputs, Patchwise, evenly, keep
from mil_viewer.model.clustering import k_means, nearest

WORDS, SAMPLE = 64, 10_000


class BagOfWords(Patchwise):
    scales: ClassVar[int] = 1
    words: Tensor

    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        shape = self.scales, WORDS, spec.feature_width // self.scales
        self.register_buffer("words", torch.zeros(shape))
        self.head = nn.Linear(self.scales * WORDS, classes)
        nn.init.zeros_(self.head.weight)

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        super().prepare(patches, bag_means)
        by_scale = super().embed(evenly(patches, SAMPLE)).chunk(self.scales, dim=-1)
        self.words = torch.stack([k_means(each, WORDS) for each in by_scale])

    def embed(self, features: Tensor) -> Tensor:
        """Scaled so that a histogram's mean bar is 1."""
        by_scale = zip(super().embed(features).chunk(self.scales, -1), self.words, strict=True)
        found = [nn.functional.one_hot(nearest(*each), WORDS) for each in by_scale]
        return WORDS * torch.cat(found, dim=-1).float()

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        return PatchOutputs(None, self.head(drop(embedded)).float())


class ScaleHistograms(BagOfWords):
    scales = 2
