"""Estimated Shapley values, for a network that can only be asked what a set of patches is worth.

Attention pooling of the patches' own scores stands in for the network, and has exact values. Only
the gap between the two is sampled, over random orders. docs/heatmaps.md describes the method.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.pooling import exact_shapley, pooled

ORDERS, LEAST_ORDERS, BUDGET_SECONDS = 32, 3, 3.0
GROUPS = 16
GROWTH = 1.6
"""An order is evaluated at lengths that grow by this factor, for the price of 2.7 whole bags."""

Worth = Callable[[Ints], Floats]
"""From the sorted indices of some patches to their logits (C,) as a bag."""


class Estimate(NamedTuple):
    values: Floats
    """(N, C), adding up to the whole bag's worth."""
    error: Floats
    """(N, C), the standard error of the sampling; NaN if there was none."""


def estimate_shapley(
    worth: Worth,
    whole: Floats,
    attention_logits: Floats | None,
    scores: Floats,
    explained: Callable[[Floats], Floats],
    orders: int = ORDERS,
    checkpoint: Callable[[], None] = lambda: None,
) -> Estimate:
    """With no `orders`, the gap is shared equally: a quick first look that keeps the sum."""
    count, groups = len(scores), _groups(attention_logits, explained(scores))
    stand_in = exact_shapley("attention", attention_logits, scores)
    whole_gap = whole - stand_in.sum(axis=0)
    if not orders:
        return Estimate(explained(stand_in + whole_gap / count), np.full_like(stand_in, np.nan))

    def gap(members: Ints) -> Floats:
        checkpoint()
        logits = None if attention_logits is None else attention_logits[members]
        return np.asarray(worth(members) - pooled("attention", logits, scores[members]))

    rng, deadline = np.random.default_rng(0), time.monotonic() + BUDGET_SECONDS
    samples: list[Floats] = []
    while len(samples) < LEAST_ORDERS or (len(samples) < orders and time.monotonic() < deadline):
        samples.append(explained(_group_means(rng.permutation(count), groups, gap, whole_gap)))
    error = np.std(samples, axis=0, ddof=1) / np.sqrt(len(samples))
    return Estimate(explained(stand_in) + np.mean(samples, axis=0)[groups], error[groups])


def _group_means(order: Ints, groups: Ints, gap: Worth, whole_gap: Floats) -> Floats:
    """Return the mean (G, C) of what each group's patches add to the gap, joining in this order."""
    count = len(order)
    # The first patch of a kind can change everything, so it is always a step by itself.
    firsts = np.unique(groups[order], return_index=True)[1]
    growing = GROWTH ** np.arange(np.log(count) / np.log(GROWTH))
    cuts = np.unique(np.concatenate([firsts, firsts + 1, growing.astype(int), [count]]))
    gaps = [0 * whole_gap, *(gap(np.sort(order[:cut])) for cut in cuts[1:-1]), whole_gap]
    lengths = np.diff(cuts)
    added = np.repeat(np.diff(gaps, axis=0) / lengths[:, None], lengths, axis=0)
    sums = np.column_stack([np.bincount(groups[order], column) for column in added.T])
    return np.asarray(sums / np.bincount(groups)[:, None])


def _groups(attention_logits: Floats | None, scores: Floats) -> Ints:
    """Group patches that the model sees alike. Centres are far apart, so rare kinds get theirs."""
    if len(scores) <= GROUPS:
        return np.arange(len(scores))
    points = scores if attention_logits is None else np.column_stack([scores, attention_logits])
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
    groups, nearest = np.zeros(len(points), np.intp), np.square(points).sum(axis=1)
    for group in range(1, GROUPS):
        distances = np.square(points - points[nearest.argmax()]).sum(axis=1)
        groups[distances < nearest] = group
        nearest = np.minimum(nearest, distances)
    return np.unique(groups, return_inverse=True)[1]
