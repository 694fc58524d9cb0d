"""Max, mean and log-sum-exp pooling, of patch scores or of embeddings (Ilse et al. 2018).

Scores are pooled as logits rather than as probabilities, which makes the Shapley values of max and
mean exact. The first class's score stays at zero, so that a slide is that class until a patch says
otherwise. An embedding is followed by two layers, since with one the mean would be that of scores.
"""

import math
from typing import ClassVar

from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.explain.pooling import Pooling
from mil_viewer.model.aggregators.base import (
    BagOutputs,
    Drop,
    Lesson,
    PatchOutputs,
    Patchwise,
    Projecting,
    keep,
)

SHARPNESS = 2.0


def log_sum_exp(values: Tensor, sharpness: float = SHARPNESS) -> Tensor:
    return ((sharpness * values.float()).logsumexp(-2) - math.log(values.shape[-2])) / sharpness


class _OfScores(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.head = nn.Linear(spec.hidden_width, max(classes - 1, 1))

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        return PatchOutputs(None, self.against_zero(self.head(drop(embedded)).float()))


class MeanOfScores(_OfScores, Patchwise):
    pass


class MaxOfScores(_OfScores, Patchwise):
    pooling: ClassVar[Pooling] = "max"

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        """The maximum teaches one patch, so a lesion that starts low might never be found."""
        return lesson.loss(log_sum_exp(self.read(embedded).scores))


class LogSumExpOfScores(_OfScores):
    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        return BagOutputs(log_sum_exp(self.read(embedded, drop).scores))


class MeanOfEmbeddings(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.hidden = nn.Linear(spec.hidden_width, spec.attention_width)
        self.head = nn.Linear(spec.attention_width, classes)

    def summary(self, embedded: Tensor) -> Tensor:
        return embedded.float().mean(-2)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        return BagOutputs(self.head(self.hidden(drop(self.summary(embedded))).relu()).float())


class MaxOfEmbeddings(MeanOfEmbeddings):
    def summary(self, embedded: Tensor) -> Tensor:
        return embedded.amax(-2)


class LogSumExpOfEmbeddings(MeanOfEmbeddings):
    def summary(self, embedded: Tensor) -> Tensor:
        return log_sum_exp(embedded)
