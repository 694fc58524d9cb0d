"""An RNN over the most suspicious patches (Campanella et al. 2019).

The patch classifier learns along with the RNN instead of before it, as `max` does.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Lesson, Projecting, keep
from mil_viewer.model.aggregators.simple import log_sum_exp

TOP_PATCHES = 10


class Rnn(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.instance = nn.Linear(spec.hidden_width, classes - 1)
        self.input = nn.Linear(spec.hidden_width, spec.attention_width)
        self.recurrence = nn.Linear(spec.attention_width, spec.attention_width, bias=False)
        nn.init.eye_(self.recurrence.weight)  # Or the first and best patch is forgotten.
        self.head = nn.Linear(spec.attention_width, classes)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        suspicion = self.instance(embedded).amax(-1, keepdim=True)
        top = suspicion.topk(min(TOP_PATCHES, embedded.shape[-2]), dim=-2).indices
        inputs = self.input(drop(embedded.take_along_dim(top, dim=-2)))
        state = torch.zeros_like(inputs[..., 0, :])
        for patch in inputs.unbind(-2):
            state = torch.relu(patch + self.recurrence(state))
        return BagOutputs(self.head(state).float())

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        scores = self.against_zero(self.instance(lesson.drop(embedded)).float())
        return lesson.loss(torch.stack([scores.amax(-2), log_sum_exp(scores)]))
