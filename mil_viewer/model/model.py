"""A whole model, and the one file that holds it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mil_viewer.catalog.card import MODULE_AGGREGATOR, PROGRAM_AGGREGATOR, ModelCard
from mil_viewer.catalog.consent import give_consent
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.catalog.library import ModelName, card_metadata, find_model, read_card
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.model.aggregators.foreign import Foreign
from mil_viewer.model.aggregators.registry import build_aggregator
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder import Encoder, shared_encoder
from mil_viewer.model.familiarity import Familiarity
from mil_viewer.model.torch_files import load_program
from mil_viewer.model.weights import ENCODER_PREFIX, hash_weights, take_encoder
from mil_viewer.store.atomic import write_bytes

PROGRAM_KEY = "program"


class Model:
    def __init__(
        self,
        card: ModelCard,
        aggregator: Aggregator,
        familiarity: Familiarity | None,
        encoder_weights: Mapping[str, Tensor],
        device: torch.device | None = None,
        precision: Precision = "auto",
        program: bytes = b"",
    ) -> None:
        self.device = device or torch.device("cpu")
        self.precision = precision
        self.aggregator = aggregator.to(self.device).eval()
        self.familiarity = familiarity.to(self.device) if familiarity else None
        self.encoder_weights = encoder_weights
        self._program = program
        self.card = card.model_copy(update={"weights_sha256": hash_weights(self._tensors())})

    @cached_property
    def encoder(self) -> Encoder:
        return shared_encoder(self.card.encoder, self.encoder_weights, self.device, self.precision)

    def revised(self, familiarity: Familiarity | None = None, **changes: object) -> "Model":
        """Return the same aggregator under a changed card."""
        parts = self.aggregator, familiarity or self.familiarity, self.encoder_weights
        card = self.card.model_copy(update=changes)
        return Model(card, *parts, self.device, self.precision, self._program)

    def on(self, device: torch.device, precision: Precision) -> "Model":
        parts = self.card, self.aggregator, self.familiarity, self.encoder_weights
        return Model(*parts, device, precision, self._program)

    def carrying(self, program: bytes) -> "Model":
        """Return the model with the TorchScript that its aggregator was loaded from."""
        parts = self.card, self.aggregator, self.familiarity, self.encoder_weights
        return Model(*parts, self.device, self.precision, program)

    def save(self, path: str | os.PathLike[str]) -> None:
        tensors = {name: value.clone() for name, value in self._tensors().items()}  # Untie them.
        write_bytes(Path(path), save(tensors, card_metadata(self.card.model_dump_json())))

    def _tensors(self) -> dict[str, Tensor]:
        tensors = _parts(self.aggregator, self.familiarity).state_dict()
        tensors |= {ENCODER_PREFIX + name: value for name, value in self.encoder_weights.items()}
        if self._program:
            tensors[PROGRAM_KEY] = torch.frombuffer(bytearray(self._program), dtype=torch.uint8)
        return {name: value.cpu().contiguous() for name, value in tensors.items()}


def load_model(
    name_or_path: ModelName = None,
    *,
    device: str | None = None,
    precision: Precision = "auto",
    module: nn.Module | None = None,
) -> Model:
    """Load the default model, an installed one or a file, onto the best device.

    A model that was made of your own `module` is loaded into a new instance of it.
    """
    if precision not in ("auto", "float32"):
        raise ModelError(f"The precision is “auto” or “float32”, not “{precision}”.")
    path = find_model(name_or_path)
    card, target = read_card(path), choose_device(device)
    try:
        tensors = load_file(path)
        program = tensors.pop(PROGRAM_KEY, torch.empty(0)).numpy().tobytes()
        encoder_weights = take_encoder(tensors)
        aggregator, familiarity = _empty_aggregator(card, path, program, module), None
        if card.calibration or "familiarity.mean" in tensors:
            with torch.device("meta"):
                familiarity = Familiarity(card.familiarity_width or card.aggregator.feature_width)
        _parts(aggregator, familiarity).load_state_dict(tensors, assign=not program and not module)
    except (SafetensorError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"{path.name} holds weights that do not fit its card.") from error
    model = Model(card, aggregator, familiarity, encoder_weights, target, precision, program)
    if model.card.weights_sha256 != card.weights_sha256:
        raise ModelError(f"{path.name} is damaged: its weights do not match their checksum.")
    return model


def trust_program_in(path: Path) -> None:
    if (program := load_file(path).get(PROGRAM_KEY)) is not None:
        give_consent(program.numpy().tobytes())


def _empty_aggregator(
    card: ModelCard, path: Path, program: bytes, module: nn.Module | None
) -> Aggregator:
    spec, classes = card.aggregator, len(card.classes)
    if spec.name == PROGRAM_AGGREGATOR:
        return Foreign(spec, classes, load_program(program, path.name))
    if spec.name == MODULE_AGGREGATOR:
        if module is None:
            raise ModelError(f"{path.name} needs its Python class: load_model(path, module=…).")
        return Foreign(spec, classes, module)
    with torch.device("meta"):  # Initial weights would draw on the caller's random numbers.
        return build_aggregator(spec, classes)


def _parts(aggregator: nn.Module, familiarity: nn.Module | None) -> nn.Module:
    parts = {"aggregator": aggregator} | ({"familiarity": familiarity} if familiarity else {})
    return nn.ModuleDict(parts)
