"""What every aggregator offers. Shapes may have leading batch dimensions."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.explain.pooling import Pooling
from mil_viewer.model.familiarity import standardisation

Drop = Callable[[Tensor], Tensor]


def keep(values: Tensor) -> Tensor:
    return values


def dropout(rate: float, generator: torch.Generator) -> Drop:
    """Dropout that takes a generator, so that seeding it disturbs no other thread."""

    dropped = round(256 * rate)

    def drop(values: Tensor) -> Tensor:
        # Drawing is the slow part, and one draw gives eight bytes.
        draws = values.new_empty(-(-values.numel() // 8), dtype=torch.int64)
        chances = draws.random_(-(2**63), None, generator=generator).view(torch.uint8)
        kept = chances[: values.numel()].view(values.shape) >= dropped
        return values * kept * (256 / (256 - dropped))

    return drop if rate else keep


class BagOutputs(NamedTuple):
    logits: Tensor
    """(C,)"""
    attention_logits: Tensor | None = None
    """(N, 1), or (N, C) if each class has its own."""


class PatchOutputs(NamedTuple):
    attention_logits: Tensor | None
    """As in `BagOutputs`."""
    scores: Tensor
    """(N, C), the logits of each patch as a bag by itself."""


class Lesson(NamedTuple):
    label: int
    drop: Drop

    def loss(self, logits: Tensor) -> Tensor:
        """Return the mean cross-entropy of logits (..., C) that should all give the label."""
        return -logits.float().log_softmax(-1)[..., self.label].mean()


def evenly(patches: Tensor, most: int) -> Tensor:
    """Return at most so many of (..., N, H), for a step whose cost would grow with N squared."""
    return patches[..., :: -(-patches.shape[-2] // most), :]


class Aggregator(nn.Module):
    """Features pass through `embed` once. Sub-bags and repeated passes then share the result."""

    pooling: ClassVar[Pooling] = "other"
    head: nn.Linear
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__()
        self.spec, self.classes = spec, classes
        self.register_buffer("feature_mean", torch.zeros(spec.feature_width))
        self.register_buffer("feature_scale", torch.ones(spec.feature_width))

    def forward(self, features: Tensor) -> BagOutputs:
        return self.pool(self.embed(features))

    def embed(self, features: Tensor) -> Tensor:
        """(N, D) -> (N, H), each patch by itself and without dropout."""
        return (features - self.feature_mean) * self.feature_scale

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        raise NotImplementedError

    def alone(self, embedded: Tensor) -> Tensor:
        """(N, H) -> (N, C), the logits of each patch as a bag by itself."""
        return self.pool(embedded.unsqueeze(-2)).logits

    def prepare(self, patches: Tensor, bag_means: Tensor) -> None:
        """Fit what is not learnt by gradient, to raw features (N, D) and (B, D)."""
        self.feature_mean, self.feature_scale = standardisation(patches)

    def own_loss(self, embedded: Tensor, outputs: BagOutputs, lesson: Lesson) -> Tensor | float:
        """Return what its paper adds to the bag's loss."""
        return 0

    def shift(self, offsets: Tensor) -> None:
        """Add these (C,) to every logit."""
        is_padded = self.head.out_features < self.classes
        self.head.bias.data += offsets[1:] - offsets[0] if is_padded else offsets

    def against_zero(self, logits: Tensor) -> Tensor:
        """With one output too few, the first class stays at zero, as it does under a sigmoid."""
        return nn.functional.pad(logits, (self.classes - logits.shape[-1], 0))


class Projecting(Aggregator):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.projection = nn.Linear(spec.feature_width, spec.hidden_width)

    def embed(self, features: Tensor) -> Tensor:
        return torch.relu(self.projection(super().embed(features)))


class Patchwise(Aggregator):
    """Reads each patch by itself, and pools by a fixed rule. So its Shapley values are exact."""

    pooling: ClassVar[Pooling] = "attention"

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        raise NotImplementedError

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        outputs = self.read(embedded, drop)
        return BagOutputs(self.pooled(outputs), outputs.attention_logits)

    def pooled(self, outputs: PatchOutputs, members: Tensor | None = None) -> Tensor:
        """Return the bag's logits (C,), or (M, C) for the sub-bags that `members` (M, N) marks."""
        attention_logits, scores = outputs
        if self.pooling == "max" or attention_logits is None:
            attention_logits = scores if self.pooling == "max" else torch.zeros_like(scores)
        if members is not None:
            attention_logits = attention_logits.where(members.unsqueeze(-1), -torch.inf)
        if self.pooling == "max":
            return attention_logits.amax(-2)
        return (attention_logits.softmax(-2) * scores).sum(-2)
