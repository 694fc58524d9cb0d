"""A whole model, and the one file that holds it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.catalog.library import (
    CARD_KEY,
    DEFAULT_MODEL,
    ENCODER_PREFIX,
    find_model,
    read_card,
)
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.abmil import GatedAttention
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder import Encoder
from mil_viewer.model.familiarity import Familiarity
from mil_viewer.model.weights import hash_weights
from mil_viewer.store.atomic import write_bytes


class Model:
    def __init__(
        self,
        card: ModelCard,
        aggregator: GatedAttention,
        familiarity: Familiarity,
        encoder_weights: Mapping[str, Tensor],
        device: torch.device | None = None,
        precision: Precision = "auto",
    ) -> None:
        self.device = device or torch.device("cpu")
        self.precision = precision
        self.aggregator = aggregator.to(self.device).eval()
        self.familiarity = familiarity.to(self.device)
        self.encoder_weights = encoder_weights
        self.card = card.model_copy(update={"weights_sha256": hash_weights(self._tensors())})

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.card.encoder, self.encoder_weights, self.device, self.precision)

    def revised(self, **changes: object) -> "Model":
        """Return the same weights under a changed card."""
        parts = self.aggregator, self.familiarity, self.encoder_weights
        return Model(self.card.model_copy(update=changes), *parts, self.device, self.precision)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_bytes(Path(path), save(self._tensors(), {CARD_KEY: self.card.model_dump_json()}))

    def _tensors(self) -> dict[str, Tensor]:
        tensors = _parts(self.aggregator, self.familiarity).state_dict()
        tensors |= {ENCODER_PREFIX + name: value for name, value in self.encoder_weights.items()}
        return {name: value.cpu().contiguous() for name, value in tensors.items()}


def load_model(
    name_or_path: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    device: str | None = None,
    precision: Precision = "auto",
) -> Model:
    """Load a bundled model, one from the models folder, or a file, onto the best device."""
    if precision not in ("auto", "float32"):
        raise ModelError(f"The precision is “auto” or “float32”, not “{precision}”.")
    path = find_model(name_or_path)
    card, target = read_card(path), choose_device(device)
    # Built without initial weights, which would draw on the caller's random numbers.
    with torch.device("meta"):
        aggregator = GatedAttention(card.aggregator, len(card.classes))
        familiarity = Familiarity(card.familiarity_width or card.aggregator.feature_width)
    try:
        tensors = load_file(path)
        encoder_weights = {
            name.removeprefix(ENCODER_PREFIX): tensors.pop(name)
            for name in list(tensors)
            if name.startswith(ENCODER_PREFIX)
        }
        _parts(aggregator, familiarity).load_state_dict(tensors, assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path.name} holds weights that do not fit its card.") from error
    model = Model(card, aggregator, familiarity, encoder_weights, target, precision)
    if model.card.weights_sha256 != card.weights_sha256:
        raise ModelError(f"{path.name} is damaged: its weights do not match their checksum.")
    return model


def _parts(aggregator: nn.Module, familiarity: nn.Module) -> nn.Module:
    return nn.ModuleDict({"aggregator": aggregator, "familiarity": familiarity})
