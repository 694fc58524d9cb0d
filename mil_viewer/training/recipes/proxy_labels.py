"""Proxy labels for patches: by score (Lerousseau et al. 2020) or attention (Myronenko et al. 2021).

They come from the network as it learns, not from a teacher, and their loss joins the bag's. The
shares are fixed, where Lerousseau searches for them.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from mil_viewer.model.aggregators.base import evenly
from mil_viewer.training.recipes.base import Pass, Recipe

TOP_SHARE, BOTTOM_SHARE, WEIGHT = 0.05, 0.3, 0.5
MOST_OF_A_NEGATIVE = 64


def proxy_labels(evidence: Tensor, label: int) -> tuple[Tensor, Tensor]:
    """Return the patches that get a label, and their labels. The negative class is 0."""
    order, count = evidence.argsort(), len(evidence)
    if label == 0:
        chosen = evenly(order[:, None], MOST_OF_A_NEGATIVE)[:, 0]
        return chosen, torch.zeros_like(chosen)
    bottom, top = order[: int(BOTTOM_SHARE * count)], order[-math.ceil(TOP_SHARE * count) :]
    return torch.cat([bottom, top]), torch.cat(
        [torch.zeros_like(bottom), torch.full_like(top, label)]
    )


class ScoreLabels(Recipe):
    def evidence(self, done: Pass) -> Tensor:
        return done.network.alone(done.embedded).log_softmax(-1)[:, done.lesson.label]

    def loss(self, done: Pass, rng: np.random.Generator) -> Tensor | float:
        with torch.no_grad():
            patches, labels = proxy_labels(self.evidence(done), done.lesson.label)
        return WEIGHT * nn.functional.cross_entropy(
            done.network.alone(done.embedded[patches]), labels
        )


class AttentionLabels(ScoreLabels):
    def evidence(self, done: Pass) -> Tensor:
        return done.attention_logits
