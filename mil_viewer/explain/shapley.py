"""Exact Shapley values for softmax attention pooling, in time linear in the number of patches.

docs/heatmaps.md derives the two integrals, whose names (alpha, beta, P, A) are used here.
"""

import numpy as np
from numpy.typing import ArrayLike

from mil_viewer.arrays import Floats, Ints

STEP = 0.25
"""Between logit nodes. u takes twice this step, so that u + a stays on the same lattice."""
STENCIL = np.arange(-2, 4)
TAIL = 16
ROWS_AT_ONCE = 4096


def shapley_values(attention_logits: ArrayLike, scores: ArrayLike) -> Floats:
    """Return each patch's Shapley value for each column of scores: (N,), (N, C) -> (N, C).

    A set of patches is worth the attention-weighted mean of its scores, and the empty set nothing,
    so each column adds up to the whole bag's. Patches with a logit of -inf are left out.
    """
    logits, table = np.asarray(attention_logits, np.float64), np.asarray(scores, np.float64)
    if logits.ndim != 1 or table.ndim != 2 or len(logits) != len(table):
        raise ValueError(f"Expected shapes (N,) and (N, C), not {logits.shape} and {table.shape}.")
    playing = logits != -np.inf
    if not playing.any():
        raise ValueError("The bag has no patches.")
    if not playing.all():
        values = np.zeros_like(table)
        values[playing] = shapley_values(logits[playing], table[playing])
        return values
    if not (np.isfinite(logits).all() and np.isfinite(table).all()):
        raise ValueError("Attention logits and scores may not be NaN or +inf.")
    slopes, intercepts = shapley_lines(logits, table)
    return np.asarray(slopes[:, None] * table + intercepts)


def shapley_lines(logits: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Return slopes (N,) and intercepts (N, C): a patch's value is a line in its own score.

    Both depend on the patch only through its attention logit.
    """
    whole = softmax(logits) @ scores
    centred = np.ascontiguousarray(scores.T) - whole[:, None]
    alpha, betas = _alpha_and_betas(_without_wide_gaps(logits), centred)
    return alpha, (whole[:, None] * (1 / len(logits) - alpha) - betas).T


def softmax(logits: Floats, axis: int = -1) -> Floats:
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis, keepdims=True))


def class_contrasts(scores: Floats) -> Floats:
    """Return each class's logit less the mean of the others'; for two classes, the log-odds."""
    others = scores.shape[-1] - 1
    return np.asarray(scores - (scores.sum(-1, keepdims=True) - scores) / others)


def _without_wide_gaps(logits: Floats) -> Floats:
    """Start the logits at 0, and narrow gaps across which the lighter patches weigh nothing."""
    widest = 40 + np.log(len(logits))
    if np.ptp(logits) <= widest:
        return np.asarray(logits - logits.min())
    order = np.argsort(logits)
    narrowed = np.zeros_like(logits)
    narrowed[order[1:]] = np.minimum(np.diff(logits[order]), widest).cumsum()
    return narrowed


def _alpha_and_betas(logits: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """(N,), (C, N) -> the same: spread patches onto nodes, integrate there, interpolate back."""
    below = (logits / STEP).astype(np.intp)
    weights = _lagrange_weights(logits / STEP - below)
    cells = int(below.max()) + 1
    spread = np.zeros((1 + len(scores), cells + len(STENCIL) - 1))
    for offset, weight in enumerate(weights):
        for row, mass in zip(spread, (weight, *(weight * scores)), strict=True):
            row[offset : offset + cells] += np.bincount(below, mass, cells)
    alpha, *betas = (
        sum(weight * at_nodes[offset:].take(below) for offset, weight in enumerate(weights))
        for at_nodes in _integrate(spread, np.log(len(logits)))
    )
    return np.asarray(alpha), np.array(betas)


def _lagrange_weights(fraction: Floats) -> list[Floats]:
    distances = [fraction - node for node in STENCIL]
    weights = []
    for node in STENCIL:
        weight = np.full_like(fraction, 1 / np.prod(node - STENCIL[node != STENCIL]))
        for other, distance in zip(STENCIL, distances, strict=True):
            if other != node:
                weight *= distance
        weights.append(weight)
    return weights


def _integrate(spread: Floats, log_count: float) -> Floats:
    """Map each node's patch count and score sums (1 + C, G) to its alpha and betas (1 + C, G).

    Every factor depends on u and a only through u + a. So one table over a window of u + a serves
    all u, and the sums over patches become matrix products.
    """
    nodes = spread.shape[1]
    window = np.arange(int((-30 - log_count) / STEP), int(5 / STEP) + 1)
    tw = np.exp(window * STEP)
    z = np.arange(-log_count - TAIL, TAIL, 0.5)[:, None]
    q, not_q = 1 / (1 + np.exp(-z)), 1 / (1 + np.exp(z))
    e, joined = np.exp(-tw), -q * np.expm1(-tw)
    g = not_q + q * e
    log_g = np.where(joined < 0.5, np.log1p(-joined), np.log(g))
    k_over_g = tw * e / g
    node_weight = (0.25 * q * not_q).T

    heavier = np.append(spread[0, ::-1].cumsum()[::-1], 0)
    result = np.zeros_like(spread)
    past_window = np.zeros((len(spread) - 1, nodes + 1))
    all_u = np.arange(-nodes - int((log_count + TAIL) / STEP), int(4 / STEP), 2)
    for start in range(0, len(all_u), ROWS_AT_ONCE):
        at: Ints = window - all_u[start : start + ROWS_AT_ONCE, None]
        inside = (at >= 0) & (at < nodes)
        seen = np.where(inside, spread[:, at.clip(0, nodes - 1)], 0)
        first_past = (at[:, -1] + 1).clip(0, nodes)
        p = np.exp(seen[0] @ log_g.T + heavier[first_past, None] * np.log(not_q).T) * node_weight
        pa = p * (seen[1:] @ k_over_g.T)
        for row, terms in zip(result, (p @ (k_over_g / g), *(pa @ (joined / g))), strict=True):
            row += np.bincount(at[inside], terms[inside], nodes)
        for row, terms in zip(past_window, pa @ (q / not_q)[:, 0], strict=True):
            row += np.bincount(first_past, terms, nodes + 1)
    result[1:] += past_window.cumsum(axis=1)[:, :-1]
    return result
