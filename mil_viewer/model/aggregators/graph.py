"""A graph network over patches that are alike (Zhao et al. 2020).

Each patch is joined to its nearest few, not to all within a distance, and in a large bag to the
nearest of an even sample. The graph is read out by attention, without pooling layers before that.
"""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import evenly
from mil_viewer.model.aggregators.contextual import Contextual

NEIGHBOURS, MOST_CANDIDATES, LAYERS = 8, 2048, 2


class Graph(Contextual):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        width = spec.hidden_width
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(LAYERS))

    def in_context(self, embedded: Tensor) -> Tensor:
        hidden = embedded.float()
        neighbours = _neighbours(hidden) if hidden.shape[-2] > 1 else None
        for layer in self.layers:
            around = hidden
            if neighbours is not None:
                around = nn.functional.embedding_bag(neighbours, evenly(hidden, MOST_CANDIDATES))
            hidden = hidden + layer(around).relu()
        return hidden


@torch.no_grad()
def _neighbours(patches: Tensor) -> Tensor:
    candidates = evenly(patches, MOST_CANDIDATES)
    count, chunks = min(NEIGHBOURS, len(candidates)), torch.split(patches, MOST_CANDIDATES)
    return torch.cat([torch.cdist(c, candidates).topk(count, largest=False)[1] for c in chunks])
