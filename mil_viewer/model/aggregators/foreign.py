"""Networks that are not ours: a researcher's own module, or a published TorchScript program."""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Drop, keep


class Foreign(Aggregator):
    """Its module maps features (N, D) to logits, or to logits and attention."""

    def __init__(self, spec: AggregatorSpec, classes: int, module: nn.Module) -> None:
        super().__init__(spec, classes)
        self.module = module

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        outputs = self.module(embedded)
        logits, attention, *_ = (*outputs, None) if isinstance(outputs, tuple) else (outputs, None)
        allowed = (1, 2) if self.classes == 2 else (self.classes,)
        if not isinstance(logits, Tensor) or logits.numel() not in allowed:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise ModelError(f"The aggregator must return {self.classes} logits, not {given}.")
        if attention is not None:
            attention = self._attention_logits(attention.float(), len(embedded))
        return BagOutputs(self.against_zero(logits.flatten().float()), attention)

    def alone(self, embedded: Tensor) -> Tensor:
        return torch.stack([self.pool(patch).logits for patch in embedded.unsqueeze(1)])

    def _attention_logits(self, attention: Tensor, patches: int) -> Tensor:
        if attention.numel() not in (patches, patches * self.classes):
            raise ModelError(
                f"The aggregator gave attention of shape {tuple(attention.shape)} for {patches} "
                "patches; it must have a value for each, or for each patch and class."
            )
        is_upright = attention.shape[:1] == (patches,) or attention.shape[:2] == (1, patches)
        columns = attention.reshape(patches, -1) if is_upright else attention.reshape(-1, patches).T
        is_normalised = columns.min() >= 0 and (columns.sum(0) - 1).abs().max() < 1e-3
        return columns.clamp(min=1e-38).log() if is_normalised else columns
