"""Self-attention MIL (Rymarczyk et al. 2021).

In a large bag each patch attends to an even sample of the others, to keep the cost linear.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import evenly
from mil_viewer.model.aggregators.contextual import Contextual

REDUCTION, MOST_KEYS = 8, 2048


class SelfAttention(Contextual):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        wide, narrow = spec.hidden_width, max(spec.hidden_width // REDUCTION, 1)
        self.query, self.key, self.value = (nn.Linear(wide, narrow, bias=False) for _ in range(3))
        self.output = nn.Linear(narrow, wide, bias=False)
        self.gain = nn.Parameter(torch.zeros(()))

    def in_context(self, embedded: Tensor) -> Tensor:
        others = evenly(embedded, MOST_KEYS)
        parts = self.query(embedded), self.key(others), self.value(others)
        # Only with four dimensions does torch avoid building the whole matrix.
        query, key, value = (each.reshape(-1, 1, *each.shape[-2:]) for each in parts)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, scale=1)
        return torch.addcmul(embedded, self.gain, self.output(mixed.view_as(parts[0])))
