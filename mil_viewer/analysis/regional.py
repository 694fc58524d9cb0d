"""A regional confidence map (Oner et al. 2022): each patch's neighbourhood, predicted as a bag."""

from collections.abc import Callable

import numpy as np
import torch

from mil_viewer.analysis.reading import embed_bag
from mil_viewer.arrays import Floats
from mil_viewer.cohort.bag import Bag
from mil_viewer.explain.pooling import probabilities
from mil_viewer.model.aggregators.base import PatchOutputs, Patchwise
from mil_viewer.model.model import Model

REACH = 2
"""Patches to each side."""


@torch.inference_mode()
def regional_probabilities(model: Model, bag: Bag, checkpoint: Callable[[], None]) -> Floats:
    from scipy.spatial import KDTree  # Slow to import, and seldom needed.

    aggregator, coords = model.aggregator, bag.patches.coords
    tree, embedded = KDTree(coords), embed_bag(aggregator, bag.features)
    around = tree.query_ball_point(
        coords, (REACH + 0.01) * bag.patches.size, np.inf, return_sorted=True
    )
    patches = aggregator.read(embedded) if isinstance(aggregator, Patchwise) else None
    logits = []
    for members in map(torch.tensor, around):
        checkpoint()
        if isinstance(aggregator, Patchwise) and patches is not None:
            attention = (
                None if patches.attention_logits is None else patches.attention_logits[members]
            )
            logits.append(aggregator.pooled(PatchOutputs(attention, patches.scores[members])))
        else:
            logits.append(aggregator.pool(embedded[members]).logits)
    return probabilities(model.card, torch.stack(logits).cpu().numpy())
