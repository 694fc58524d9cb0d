"""Attention MIL, plain or gated (Ilse, Tomczak and Welling 2018).

It departs from the paper in standardising features first, and in applying the linear head to each
patch before pooling rather than after. The slide's logits are the same, and each patch gets scores.
"""

from typing import ClassVar

from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import Drop, PatchOutputs, Patchwise, Projecting, keep


class AttentionMil(Projecting, Patchwise):
    attends_per_class: ClassVar[bool] = False

    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        self.gates = nn.Linear(spec.hidden_width, (1 + spec.gated) * spec.attention_width)
        self.attention = nn.Linear(spec.attention_width, classes if self.attends_per_class else 1)
        self.head = nn.Linear(spec.hidden_width, classes)

    def attend(self, hidden: Tensor, drop: Drop = keep) -> Tensor:
        content = self.gates(hidden)
        if self.spec.gated:
            content, gate = content.chunk(2, dim=-1)
        content = content.tanh() * gate.sigmoid() if self.spec.gated else content.tanh()
        logits: Tensor = self.attention(drop(content))
        return logits.float()

    def read(self, embedded: Tensor, drop: Drop = keep) -> PatchOutputs:
        hidden = drop(embedded)
        return PatchOutputs(self.attend(hidden, drop), self.head(hidden).float())
