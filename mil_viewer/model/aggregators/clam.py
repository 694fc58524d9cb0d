"""CLAM (Lu et al. 2021): attention MIL that also learns to tell its most attended patches.

The instance loss is cross-entropy, the paper's alternative to its smooth SVM loss, and is taken on
the branch of the slide's own class alone.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import BagOutputs, Lesson

EXTREMES = 8
INSTANCE_WEIGHT = 0.3 / 0.7


class ClamSingleBranch(AttentionMil):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.instance = nn.Parameter(torch.zeros(classes, spec.hidden_width + 1))

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        assert outputs.attention_logits is not None
        attention = outputs.attention_logits[:, lesson.label if self.attends_per_class else 0]
        order, count = attention.argsort(), min(EXTREMES, len(attention) // 2)
        if not count:
            return 0
        weight, bias = self.instance[lesson.label, :-1], self.instance[lesson.label, -1]
        low, high = (
            embedded[each].float() @ weight + bias for each in (order[:count], order[-count:])
        )
        return INSTANCE_WEIGHT * nn.functional.softplus(torch.cat([low, -high])).mean()


class ClamMultiBranch(ClamSingleBranch):
    attends_per_class = True
