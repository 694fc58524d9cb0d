"""The rules by which a bag's logits follow from its patches', and their exact Shapley values."""

from typing import Literal

import numpy as np

from mil_viewer.arrays import Floats
from mil_viewer.catalog.card import ModelCard
from mil_viewer.explain.shapley import class_contrasts, shapley_values, softmax

Pooling = Literal["attention", "max", "other"]
"""Attention without logits is the mean. "other" has no rule: only the network can say."""


def pooled(pooling: Pooling, attention_logits: Floats | None, scores: Floats) -> Floats:
    """(N,) or (N, C), and (N, C) -> (C,)"""
    if pooling == "max":
        return np.asarray(scores.max(axis=0), np.float64)
    logits = attention_columns(attention_logits, len(scores))
    return np.asarray((softmax(logits, axis=0) * scores).sum(axis=0))


def exact_shapley(pooling: Pooling, attention_logits: Floats | None, scores: Floats) -> Floats:
    """Return each patch's value (N, C) for each raw logit."""
    if pooling == "max":
        return _max_shapley(scores.astype(np.float64))
    logits = attention_columns(attention_logits, len(scores))
    if logits.shape[1] == 1:
        return shapley_values(logits[:, 0], scores)
    games = zip(logits.T, scores.T, strict=True)
    return np.hstack([shapley_values(own, column[:, None]) for own, column in games])


def explained(card: ModelCard, logits: Floats) -> Floats:
    """Return what Shapley values add up to. It is linear, so it applies to the values too."""
    return class_contrasts(logits) if card.task == "softmax" else logits


def probabilities(card: ModelCard, logits: Floats, temperature: float | None = None) -> Floats:
    scaled = logits.astype(np.float64) / (temperature or card.temperature)
    return softmax(scaled) if card.task == "softmax" else np.exp(-np.logaddexp(0, -scaled))


def attention_columns(attention_logits: Floats | None, patches: int) -> Floats:
    if attention_logits is None:
        return np.zeros((patches, 1))
    return attention_logits.reshape(patches, -1).astype(np.float64)


def _max_shapley(scores: Floats) -> Floats:
    """Each step up in score is shared equally by the patches that reach it."""
    order = np.argsort(scores, axis=0)
    steps = np.diff(np.take_along_axis(scores, order, axis=0), axis=0, prepend=0)
    values = np.empty_like(scores)
    shared = steps / np.arange(len(scores), 0, -1)[:, None]
    np.put_along_axis(values, order, shared.cumsum(axis=0), axis=0)
    return values
