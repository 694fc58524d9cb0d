"""Double-tier feature distillation (Zhang et al. 2022), passing on each pseudo bag's mean.

Patches are dealt in turn rather than at random, so that a slide always gets the same prediction,
and both tiers learn in one step.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Lesson, keep
from mil_viewer.model.aggregators.contextual import Contextual

PSEUDO_BAGS = 5


class Dtfd(Contextual):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.first = AttentionMil(spec.model_copy(update={"feature_width": 1}), classes)
        del self.first.projection  # Both tiers take the same embedding.

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        means, log_shares = self._distilled(embedded, drop)
        logits, second = self.reader.pool(means)
        assert second is not None
        attention = (log_shares + second.log_softmax(-2).unsqueeze(-3)).flatten(-3, -2)
        return BagOutputs(logits, attention[..., : embedded.shape[-2], :])

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        return lesson.loss(self.first.head(self._distilled(embedded, lesson.drop)[0]))

    def _distilled(self, embedded: Tensor, drop: Drop) -> tuple[Tensor, Tensor]:
        """Return each pseudo bag's mean (M, H), and each patch's log share of it (N / M, M, 1)."""
        count, hidden = embedded.shape[-2], drop(embedded)
        bags = min(PSEUDO_BAGS, count)

        def dealt(values: Tensor, filler: float) -> Tensor:
            padded = nn.functional.pad(values, (0, 0, 0, -count % bags), value=filler)
            return torch.unflatten(padded, -2, (-1, bags))

        log_shares = dealt(self.first.attend(hidden, drop), -torch.inf).log_softmax(-3)
        return (log_shares.exp() * dealt(hidden, 0)).sum(-3), log_shares
