"""A recipe may change what the network is shown, and add to its loss.

It keeps nothing from step to step but its weights, so that a resumed run goes on exactly.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Lesson
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.settings import TrainSettings


@dataclass(frozen=True)
class Sample:
    """What one step shows of one slide."""

    index: int
    features: Tensor
    patches: Tensor
    """Which of the slide's patches each row stands for."""

    def only(self, rows: Tensor) -> "Sample":
        rows = rows.sort().values.to(self.features.device)  # Some aggregators read in order.
        return Sample(self.index, self.features[rows], self.patches[rows])


@dataclass(frozen=True)
class Pass:
    network: Aggregator
    sample: Sample
    embedded: Tensor
    outputs: BagOutputs
    lesson: Lesson

    @property
    def attention_logits(self) -> Tensor:
        return attention_for(self.outputs, self.lesson.label)


def attention_for(outputs: BagOutputs, label: int) -> Tensor:
    assert outputs.attention_logits is not None
    return outputs.attention_logits[:, min(label, outputs.attention_logits.shape[1] - 1)]


class Recipe(nn.Module):
    def __init__(self, bags: BagSet, settings: TrainSettings, network: Aggregator) -> None:
        super().__init__()
        self.bags, self.settings = bags, settings

    def draw(self, sample: Sample, rng: np.random.Generator) -> Sample:
        return sample

    def loss(self, done: Pass, rng: np.random.Generator) -> Tensor | float:
        return 0
