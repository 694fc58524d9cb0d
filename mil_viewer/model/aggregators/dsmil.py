"""Dual-stream MIL (Li, Li and Eliceiri 2021): patches are weighed by likeness to the top one.

Trained here, it predicts by the mean of both streams, and its outputs share a softmax instead of
each having a sigmoid. Imported, it uses the bag stream alone, as the authors' evaluation does.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Drop, Lesson, keep


class Dsmil(Aggregator):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        width, narrow = spec.feature_width, spec.attention_width
        outputs = 1 if spec.options.get("one_output") else classes
        self.instance = nn.Linear(width, outputs)
        self.query = nn.Sequential(nn.Linear(width, narrow))
        if not spec.options.get("linear_query"):
            self.query.extend([nn.ReLU(), nn.Linear(narrow, narrow), nn.Tanh()])
        has_value = spec.options.get("value")
        self.value = nn.Sequential(*([nn.Linear(width, width), nn.ReLU()] if has_value else []))
        self.head = nn.Linear(outputs * width, outputs)

    def embed(self, features: Tensor) -> Tensor:
        """The head is linear, so each value is kept only as what it would add to each logit."""
        standard, outputs = super().embed(features), self.instance.out_features
        votes = self.value(standard) @ self.head.weight.view(outputs**2, -1).T
        return torch.cat([self.instance(standard), self.query(standard), votes], dim=-1).float()

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        outputs, narrow = self.instance.out_features, self.spec.attention_width
        scores, queries, votes = torch.split(embedded, [outputs, narrow, outputs**2], dim=-1)
        queries = drop(queries)
        critical = queries.take_along_dim(scores.argmax(-2).unsqueeze(-1), dim=-2)
        attention_logits = (queries @ critical.mT / narrow**0.5).float()
        weights = attention_logits.softmax(-2).unsqueeze(-2)
        logits = (torch.unflatten(votes, -1, (outputs, outputs)) * weights).sum((-3, -1))
        if self.spec.options.get("both_streams"):
            logits = (logits + scores.amax(-2)) / 2
        return BagOutputs(self.against_zero(logits + self.head.bias), attention_logits)

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        return lesson.loss(self.against_zero(embedded[:, : self.instance.out_features].amax(0)))
