"""Additive MIL (Javed et al. 2022): the slide's logits are a sum of each attended patch's.

Its predictor has no bias but the last, which is added once. Weighing a patch before the predictor
is then the same as weighing it after, so its Shapley values are exact.
"""

from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import Drop, PatchOutputs, keep


class Additive(AttentionMil):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.predictor = nn.Linear(spec.hidden_width, spec.attention_width, bias=False)
        self.head = nn.Linear(spec.attention_width, classes)

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        hidden = drop(embedded)
        scores = self.head(self.predictor(hidden).relu())
        return PatchOutputs(self.attend(hidden, drop), scores.float())
