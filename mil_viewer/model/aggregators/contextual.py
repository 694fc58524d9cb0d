"""Aggregators in which patches act on each other first, and attention MIL then pools them."""

from torch import Tensor

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Drop, keep


class Contextual(Aggregator):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.reader = AttentionMil(spec, classes)

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        self.reader.prepare(patches, bag_means)

    def embed(self, features: Tensor) -> Tensor:
        return self.reader.embed(features)

    def in_context(self, embedded: Tensor) -> Tensor:
        raise NotImplementedError

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        return self.reader.pool(self.in_context(embedded), drop)

    def shift(self, offsets: Tensor) -> None:
        self.reader.shift(offsets)
