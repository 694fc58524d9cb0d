"""What a network is trained to get right: a slide's class, or the order in which events come."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.shapley import softmax
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.calibration import balancing_weights, fit_scaling
from mil_viewer.training.metrics import macro_auc
from mil_viewer.training.survival import comparable_pairs, concordance, fit_risk_scale

LEAST_STEPS = 100
"""A small cohort is passed over several times an epoch, so that patience means the same."""


class Validation(NamedTuple):
    loss: float
    """After calibration, since a model that learns from parts leans one way on whole bags."""
    figure: float
    offsets: Floats


class Objective(Protocol):
    def steps(self, rng: np.random.Generator) -> Ints:
        """Return an epoch's steps, as a row of slides for each."""

    def loss(self, slides: list[int], logits: list[Tensor]) -> Tensor:
        """Each slide has logits (M, C), a row for each of its pseudo bags."""

    def weight(self, slide: int) -> float: ...

    def validate(self, bags: BagSet, logits: Floats) -> Validation: ...


class Classes:
    def __init__(self, bags: BagSet) -> None:
        self._labels, self._weights = bags.labels, balancing_weights(bags.labels)

    def steps(self, rng: np.random.Generator) -> Ints:
        count = len(self._labels)
        passes = [rng.permutation(count) for _ in range(0, LEAST_STEPS, count)]
        return np.concatenate(passes)[:, None]

    def loss(self, slides: list[int], logits: list[Tensor]) -> Tensor:
        return -logits[0].log_softmax(-1)[:, self._labels[slides[0]]].mean()

    def weight(self, slide: int) -> float:
        return float(self._weights[slide])

    def validate(self, bags: BagSet, logits: Floats) -> Validation:
        scaling = fit_scaling(logits, bags.labels, with_offsets=True)
        return Validation(scaling.loss, macro_auc(bags.labels, softmax(logits)), scaling.offsets)


class Ranking:
    """Two slides pass through one network, and the earlier event should rank higher (Yao 2020).

    The loss is logistic, which is Cox's partial likelihood for a set of two.
    """

    def __init__(self, bags: BagSet) -> None:
        self._pairs, self._count = comparable_pairs(bags.times, bags.labels), len(bags)

    def steps(self, rng: np.random.Generator) -> Ints:
        return rng.choice(self._pairs, max(self._count // 2, LEAST_STEPS))

    def loss(self, slides: list[int], logits: list[Tensor]) -> Tensor:
        return torch.nn.functional.softplus(logits[1].mean() - logits[0].mean())

    def weight(self, slide: int) -> float:
        return 1.0

    def validate(self, bags: BagSet, logits: Floats) -> Validation:
        outcomes = bags.times, bags.labels, logits[:, 0]
        loss = fit_risk_scale(*outcomes)[1]
        return Validation(loss, concordance(*outcomes), -np.median(logits, axis=0))
