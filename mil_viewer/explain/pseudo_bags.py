"""PMIL's pseudo bags (Yan et al. 2024): rank a slide's patches, then deal them like cards."""

from typing import Literal

import numpy as np

from mil_viewer.arrays import Floats, Ints

Importance = Literal["shapley", "approximate", "attention", "random"]


def deal(order: Ints, bags: int) -> Ints:
    """Return each patch's pseudo bag. With fewer patches than bags, the last bags do not exist."""
    dealt = np.empty_like(order)
    dealt[order] = np.arange(len(order)) % bags
    return dealt


def descending(values: Floats) -> Ints:
    return np.argsort(-values, kind="stable")


def approximate_order(
    attention_logits: Floats,
    logits: Floats,
    candidates: int,
    subsets: int,
    rng: np.random.Generator,
) -> Ints:
    """The paper's shortcut, with `candidates` its mu × M and `subsets` its tau.

    The most attended patches are ordered by what each adds to the true class's logit on joining
    random subsets of the rest. The rest follow, by attention.
    """
    by_attention = descending(attention_logits)
    count = min(candidates, len(by_attention) // 2)
    leading, rest = by_attention[:count], by_attention[count:]
    attention = attention_logits.astype(np.float64)
    gains = np.zeros(count)
    for subset in np.array_split(rng.permutation(rest), min(subsets, len(rest))):
        log_weight = np.logaddexp.reduce(attention[subset])
        worth = np.exp(attention[subset] - log_weight) @ logits[subset]
        share = np.exp(attention[leading] - np.logaddexp(attention[leading], log_weight))
        gains += share * (logits[leading] - worth)
    return np.concatenate([leading[descending(gains)], rest])
