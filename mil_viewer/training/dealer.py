"""Deal each training slide into pseudo bags, by what a frozen aggregator makes of its patches."""

import numpy as np

from mil_viewer.analysis.reading import as_attention, patch_outputs
from mil_viewer.arrays import Ints
from mil_viewer.explain.pooling import attention_columns, exact_shapley
from mil_viewer.explain.pseudo_bags import approximate_order, deal, descending
from mil_viewer.explain.shapley import class_contrasts
from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.settings import TrainSettings


def deal_bags(
    bags: BagSet,
    count: int,
    dealer: Aggregator | None,
    settings: TrainSettings,
    rng: np.random.Generator,
) -> list[Ints]:
    """Return each patch's pseudo bag, slide by slide. With no dealer yet, the deal is random."""
    dealt: list[Ints] = []
    order: Ints
    for bag, label in zip(bags, bags.labels.tolist(), strict=True):
        if dealer is None or count == 1 or settings.importance == "random":
            order = rng.permutation(len(bag.features))
        else:
            outputs = patch_outputs(dealer, bag.features)
            logits, scores = as_attention(outputs.attention_logits), outputs.scores.cpu().numpy()
            attention = np.broadcast_to(attention_columns(logits, len(scores)), scores.shape)[
                :, label
            ]
            if settings.importance == "shapley":
                order = descending(
                    class_contrasts(exact_shapley(dealer.pooling, logits, scores))[:, label]
                )
            elif settings.importance == "attention":
                order = descending(attention)
            else:
                candidates = settings.mu * count
                order = approximate_order(
                    attention, scores[:, label], candidates, settings.tau, rng
                )
        dealt.append(deal(order, count).astype(np.int16))
    return dealt
