"""SpinPath's hub format: a `config.json` beside a TorchScript program."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import BaseModel, Field, ValidationError
from torch import nn

from mil_viewer.catalog.card import PROGRAM_AGGREGATOR, AggregatorSpec
from mil_viewer.catalog.hub import CONFIG, PROGRAM, OnShare, download
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.foreign import Foreign
from mil_viewer.model.importers.checkpoints import Checkpoint, attention_mil, numbered

PROBE_BAGS = (1, 7, 300)


class Config(BaseModel):
    class_names: list[str] = Field(min_length=1)
    feature_extractor: str
    patch_size_um: float = Field(gt=0)
    type: str = ""


def fetch_spinpath(source: str, on_share: OnShare | None) -> tuple[Config, bytes]:
    """`source` is a folder, or a Hugging Face repository."""
    folder = Path(source)
    config, program = (
        folder / name if folder.is_dir() else download(source, name, on_share)
        for name in (CONFIG, PROGRAM)
    )
    if not (config and program and config.is_file() and program.is_file()):
        raise ModelError(f"{source} is not a SpinPath model: it lacks {CONFIG} or {PROGRAM}.")
    try:
        parsed = Config.model_validate_json(config.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "its text"
        raise ModelError(
            f"The {CONFIG} of {source} is wrong ({where}: {problem['msg']})."
        ) from error
    if "surv" in f"{parsed.type} {folder.name}".casefold():
        raise ModelError(f"{source} predicts hazards, which a softmax would misreport.")
    return parsed, program.read_bytes()


def as_checkpoint(module: nn.Module, classes: int, width: int | None) -> Checkpoint:
    """Convert attention MIL, if that computes just what the program does; else keep the program."""
    weights = {name: value.float() for name, value in module.state_dict().items()}
    width = width or next((each.shape[1] for each in weights.values() if each.ndim == 2), 1)
    net = "attention_weights"
    gates, attention = [f"{net}.attention_V.0", f"{net}.attention_U.0"], f"{net}.{net}"
    if plain := numbered(weights, net):
        gates, attention = plain[:1], plain[-1]
    with suppress(KeyError, RuntimeError, ValueError):
        heads = numbered(weights, "heads") or ["head"]
        converted = attention_mil(weights, "encoder.0", gates, attention, heads)
        if _agree(converted, module):
            return replace(converted, variant="SpinPath attention MIL, converted")
    spec = AggregatorSpec(name=PROGRAM_AGGREGATOR, feature_width=width, dropout=0)
    kept = Foreign(spec, classes, module)
    try:
        kept.pool(torch.zeros(3, width))
    except (RuntimeError, torch.jit.Error) as error:
        raise ModelError(f"The program does not run on a bag of {width:,} features.") from error
    return Checkpoint("SpinPath program", kept, classes)


@torch.inference_mode()
def _agree(converted: Checkpoint, module: nn.Module) -> bool:
    ours, generator = converted.aggregator, torch.Generator().manual_seed(0)
    theirs = Foreign(ours.spec, converted.outputs, module)
    bags = (torch.randn(size, ours.spec.feature_width, generator=generator) for size in PROBE_BAGS)
    return all(torch.allclose(ours(bag).logits, theirs(bag).logits, 1e-4, 1e-4) for bag in bags)
