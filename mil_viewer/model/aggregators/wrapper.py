"""An aggregator that changes how another one predicts."""

from collections.abc import Callable

from torch import Tensor

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Lesson

Build = Callable[[int], Aggregator]
"""Makes the inner aggregator, for so many classes."""


class Wrapper(Aggregator):
    def __init__(self, spec: AggregatorSpec, classes: int, build: Build) -> None:
        super().__init__(spec, classes)
        self.inner = build(classes)

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        super().prepare(patches, bag_means)
        self.inner.prepare(patches, bag_means)

    def embed(self, features: Tensor) -> Tensor:
        return self.inner.embed(features)

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        return self.inner.own_loss(embedded, outputs, lesson)

    def shift(self, offsets: Tensor) -> None:
        self.inner.shift(offsets)
