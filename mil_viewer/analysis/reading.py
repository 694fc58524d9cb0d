"""Run a model's aggregator over features, and explain what it says."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.bag import Bag
from mil_viewer.errors import ModelError
from mil_viewer.explain.estimate import ORDERS, estimate_shapley
from mil_viewer.explain.pooling import exact_shapley, explained, probabilities
from mil_viewer.explain.result import Result
from mil_viewer.model.aggregators.base import Aggregator, PatchOutputs, Patchwise, dropout
from mil_viewer.model.model import Model
from mil_viewer.slide.patches import Patches

CHUNK_PATCHES = 4096
DROPOUT_PASSES = 8


class Readings(NamedTuple):
    """What the model makes of each patch."""

    attention_logits: Floats | None
    """(N,), or (N, C) if each class has its own."""
    scores: Floats
    distances: Floats


def explain_bag(
    model: Model,
    bag: Bag,
    *,
    orders: int = ORDERS,
    with_spread: bool = True,
    checkpoint: Callable[[], None] = lambda: None,
) -> Result:
    """`orders` is how many are sampled where Shapley values can only be estimated."""
    if isinstance(model.aggregator, Patchwise):
        result = explain_readings(model, bag.patches, read_features(model, bag.features))
    else:
        result = _estimated(model, bag, orders, checkpoint)
    passes = dropout_logits(model, bag.features) if with_spread else None
    spread = None if passes is None else spread_of(model.card, passes)
    return replace(result, spread=spread, unreadable=bag.unreadable, edits=bag.edits)


def explain_readings(model: Model, patches: Patches, readings: Readings) -> Result:
    """For a model that reads each patch by itself."""
    card, pooling = model.card, model.aggregator.pooling
    attention_logits, scores, distances = readings
    shapley = explained(card, exact_shapley(pooling, attention_logits, scores))
    share = _unfamiliar_share(card, distances)
    return Result(card, patches, attention_logits, scores, shapley, share, pooling=pooling)


@torch.inference_mode()
def read_features(model: Model, features: Floats) -> Readings:
    attention_logits, scores = patch_outputs(model.aggregator, features)
    _check_finite(model, attention_logits, scores)
    return Readings(
        as_attention(attention_logits), scores.cpu().numpy(), distances(model, features)
    )


@torch.inference_mode()
def distances(model: Model, features: Floats) -> Floats:
    if (familiarity := model.familiarity) is None:
        return np.zeros(len(features), np.float32)
    return torch.cat([familiarity(each) for each in _chunks(features, model.device)]).cpu().numpy()


@torch.inference_mode()
def patch_outputs(aggregator: Aggregator, features: Floats) -> PatchOutputs:
    if isinstance(aggregator, Patchwise):
        return _joined([aggregator.read(each) for each in _embedded(aggregator, features)])
    embedded = embed_bag(aggregator, features)
    return PatchOutputs(aggregator.pool(embedded).attention_logits, _alone(aggregator, embedded))


@torch.inference_mode()
def bag_logits(aggregator: Aggregator, features: Floats) -> Tensor:
    if isinstance(aggregator, Patchwise):
        return aggregator.pooled(patch_outputs(aggregator, features))
    return aggregator.pool(embed_bag(aggregator, features)).logits


@torch.inference_mode()
def dropout_logits(model: Model, features: Floats) -> Floats | None:
    """Return the slide's logits (passes, C) with dropout on, if it has any. The seed is fixed."""
    aggregator = model.aggregator
    if not aggregator.spec.dropout:
        return None
    drop = dropout(aggregator.spec.dropout, torch.Generator(model.device).manual_seed(0))
    if isinstance(aggregator, Patchwise):
        by_chunk = [
            [aggregator.read(embedded, drop) for _ in range(DROPOUT_PASSES)]
            for embedded in _embedded(aggregator, features)
        ]
        passes = [aggregator.pooled(_joined(list(each))) for each in zip(*by_chunk, strict=True)]
    else:
        whole = embed_bag(aggregator, features)
        passes = [aggregator.pool(whole, drop).logits for _ in range(DROPOUT_PASSES)]
    return torch.stack(passes).cpu().numpy()


def embed_bag(aggregator: Aggregator, features: Floats) -> Tensor:
    return torch.cat(list(_embedded(aggregator, features)))


def spread_of(card: ModelCard, dropout_passes: Floats, temperature: float | None = None) -> float:
    chances = probabilities(card, dropout_passes, temperature)
    return float(chances[:, chances.mean(0).argmax()].std(ddof=1))


def as_attention(attention_logits: Tensor | None) -> Floats | None:
    return None if attention_logits is None else attention_logits.squeeze(-1).cpu().numpy()


@torch.inference_mode()
def _estimated(model: Model, bag: Bag, orders: int, checkpoint: Callable[[], None]) -> Result:
    card, aggregator = model.card, model.aggregator
    embedded = embed_bag(aggregator, bag.features)
    outputs, alone = aggregator.pool(embedded), _alone(aggregator, embedded)
    _check_finite(model, *outputs, alone)
    logits, scores = outputs.logits.cpu().double().numpy(), alone.cpu().numpy()
    attention_logits = as_attention(outputs.attention_logits)

    def worth(members: Ints) -> Floats:
        return aggregator.pool(embedded[torch.from_numpy(members)]).logits.cpu().double().numpy()

    shapley, error = estimate_shapley(
        worth, logits, attention_logits, scores, partial(explained, card), orders, checkpoint
    )
    share = _unfamiliar_share(card, distances(model, bag.features))
    parts = card, bag.patches, attention_logits, scores, shapley, share
    return Result(*parts, pooling="other", whole_logits=logits, shapley_error=error)


def _check_finite(model: Model, *outputs: Tensor | None) -> None:
    if not all(each is None or each.isfinite().all() for each in outputs):
        raise ModelError(f"{model.card.name} gave scores that are not numbers.")


def _unfamiliar_share(card: ModelCard, distances: Floats) -> float:
    return float(np.mean(distances > card.calibration.far_distance)) if card.calibration else 0.0


def _alone(aggregator: Aggregator, embedded: Tensor) -> Tensor:
    return torch.cat([aggregator.alone(each) for each in torch.split(embedded, CHUNK_PATCHES)])


def _joined(chunks: list[PatchOutputs]) -> PatchOutputs:
    attention = [each.attention_logits for each in chunks if each.attention_logits is not None]
    scores = torch.cat([each.scores for each in chunks])
    return PatchOutputs(torch.cat(attention) if attention else None, scores)


def _embedded(aggregator: Aggregator, features: Floats) -> Iterator[Tensor]:
    return map(aggregator.embed, _chunks(features, aggregator.feature_mean.device))


def _chunks(features: Floats, device: torch.device) -> Iterator[Tensor]:
    for chunk in torch.split(torch.from_numpy(features), CHUNK_PATCHES):
        yield chunk.to(device).float()
