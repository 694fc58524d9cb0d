"""Run a model's aggregator over features, and explain what it says."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mil_viewer.arrays import Floats
from mil_viewer.cohort.bag import Bag
from mil_viewer.errors import ModelError
from mil_viewer.explain.result import Result
from mil_viewer.explain.shapley import class_contrasts, shapley_values
from mil_viewer.model.aggregators.abmil import GatedAttention, PatchOutputs
from mil_viewer.model.model import Model
from mil_viewer.slide.patches import Patches

CHUNK_PATCHES = 4096
DROPOUT_PASSES = 8


class Readings(NamedTuple):
    """What the model makes of each patch by itself."""

    attention_logits: Floats
    scores: Floats
    distances: Floats


def explain_bag(model: Model, bag: Bag) -> Result:
    readings, passes = read_features(model, bag.features), dropout_logits(model, bag.features)
    result = explain_readings(model, bag.patches, readings, passes, unreadable=bag.unreadable)
    return replace(result, edits=bag.edits)


def explain_readings(
    model: Model,
    patches: Patches,
    readings: Readings,
    dropout_passes: Floats | None = None,
    *,
    pending: int = 0,
    unreadable: int = 0,
) -> Result:
    card = model.card
    attention_logits, scores, distances = readings
    far = card.calibration.far_distance if card.calibration else np.inf
    return Result(
        card,
        patches,
        attention_logits,
        scores,
        shapley_values(attention_logits, class_contrasts(scores.astype(np.float64))),
        unfamiliar_share=float(np.mean(distances > far)),
        spread=None if dropout_passes is None else spread_of(dropout_passes, card.temperature),
        pending=pending,
        unreadable=unreadable,
    )


@torch.inference_mode()
def read_features(model: Model, features: Floats) -> Readings:
    distances = torch.cat([model.familiarity(chunk) for chunk in _chunks(features, model.device)])
    columns = (*patch_outputs(model.aggregator, features), distances)
    readings = Readings(*(column.cpu().numpy() for column in columns))
    if not np.isfinite(readings.scores).all():
        raise ModelError(f"{model.card.name} gave scores that are not numbers.")
    return readings


@torch.inference_mode()
def patch_outputs(aggregator: GatedAttention, features: Floats) -> PatchOutputs:
    return _joined([aggregator(each) for each in _chunks(features, aggregator.feature_mean.device)])


@torch.inference_mode()
def dropout_logits(model: Model, features: Floats) -> Floats:
    """Return the slide's logits (passes, C) with dropout on. The seed is fixed."""
    generator = torch.Generator(model.device).manual_seed(0)
    passes: list[list[PatchOutputs]] = [[] for _ in range(DROPOUT_PASSES)]
    for chunk in _chunks(features, model.device):
        embedded = model.aggregator.embed(chunk)
        for outputs in passes:
            outputs.append(model.aggregator.read(embedded, dropout=True, generator=generator))
    return torch.stack([_joined(outputs).pooled() for outputs in passes]).cpu().numpy()


def spread_of(dropout_passes: Floats, temperature: float) -> float:
    probabilities = torch.from_numpy(dropout_passes / temperature).softmax(1)
    return float(probabilities[:, probabilities.mean(0).argmax()].std())


def _joined(chunks: list[PatchOutputs]) -> PatchOutputs:
    return PatchOutputs(*map(torch.cat, zip(*chunks, strict=True)))


def _chunks(features: Floats, device: torch.device) -> Iterator[Tensor]:
    for chunk in torch.split(torch.from_numpy(features), CHUNK_PATCHES):
        yield chunk.to(device).float()
