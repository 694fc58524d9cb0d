"""Two streams (Gao et al. 2023): one says whether there is a lesion, and the other of which kind.

They share no weights, and their answers are multiplied. The cross-entropy of that product is the
coarse loss plus, for slides with a lesion, the fine one.
"""

import torch
from torch import Tensor

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Lesson, keep
from mil_viewer.model.aggregators.wrapper import Build, Wrapper


class CoarseFine(Wrapper):
    offsets: Tensor

    def __init__(self, spec: AggregatorSpec, classes: int, build: Build) -> None:
        super().__init__(spec, classes, lambda _: build(2))
        self.fine = build(classes - 1)
        self.register_buffer("offsets", torch.zeros(classes))

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        super().prepare(patches, bag_means)
        self.fine.prepare(patches, bag_means)

    def embed(self, features: Tensor) -> Tensor:
        return torch.cat([self.inner.embed(features), self.fine.embed(features)], dim=-1)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        for_coarse, for_fine = self._apart(embedded)
        coarse, fine = self.inner.pool(for_coarse, drop), self.fine.pool(for_fine, drop)
        negative, positive = coarse.logits.log_softmax(-1).chunk(2, dim=-1)
        logits = (
            torch.cat([negative, positive + fine.logits.log_softmax(-1)], dim=-1) + self.offsets
        )
        if coarse.attention_logits is None or fine.attention_logits is None:
            return BagOutputs(logits)
        of_kinds = fine.attention_logits.expand(*embedded.shape[:-1], self.classes - 1)
        return BagOutputs(logits, torch.cat([coarse.attention_logits[..., :1], of_kinds], dim=-1))

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        streams = zip((self.inner, self.fine), self._apart(embedded), strict=True)
        labels = (1, lesson.label - 1) if lesson.label else (0,)
        return sum(
            stream.own_loss(own, stream.pool(own), lesson._replace(label=label))
            for (stream, own), label in zip(streams, labels, strict=False)
        )

    def shift(self, offsets: Tensor) -> None:
        self.offsets += offsets

    def _apart(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        width = self.inner.embed(self.feature_mean[None]).shape[-1]
        return embedded[..., :width], embedded[..., width:]
