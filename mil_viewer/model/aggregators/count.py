"""Counting patch classes (Hou et al. 2016): a regression on the sum of the patches' probabilities.

The patches most like the slide's label inherit it. They are chosen anew at each step, not once a
round, by their share of the slide and without smoothing over neighbours.
"""

import math

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import (
    BagOutputs,
    Drop,
    Lesson,
    PatchOutputs,
    Patchwise,
    Projecting,
    keep,
)

DISCRIMINATIVE_SHARE = 0.05
GAIN = 30.0
"""A few patches in a hundred can decide a slide, so the regression needs large weights."""


class Count(Projecting, Patchwise):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.instance = nn.Linear(spec.hidden_width, classes)
        self.head = nn.Linear(classes, classes)
        self.head.weight.data = torch.eye(classes) / 5

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        votes = self.instance(drop(embedded)).float().softmax(-1)
        return PatchOutputs(None, self.head(GAIN * (votes - 1 / self.classes)).float())

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        scores = self.instance(lesson.drop(embedded)).float().log_softmax(-1)[:, lesson.label]
        share = (
            1 if lesson.label == 0 and self.spec.options.get("negative") else DISCRIMINATIVE_SHARE
        )
        likeliest: Tensor = scores.topk(math.ceil(share * len(scores))).values
        return -likeliest.mean()
