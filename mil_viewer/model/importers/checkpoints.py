"""Tell a checkpoint's network from its keys and shapes, and load it as one of our aggregators."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from mil_viewer.catalog.card import AggregatorSpec, Task
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.model.aggregators.registry import build_aggregator
from mil_viewer.model.torch_files import load_tensors

Weights = dict[str, Tensor]
_CONTAINERS = ("state_dict", "model_state_dict", "model")
_FOR_TRAINING = re.compile(r"instance_loss_fn\.|instance_classifiers\.")


@dataclass(frozen=True)
class Checkpoint:
    variant: str
    aggregator: Aggregator
    outputs: int
    task: Task = "softmax"


def read_checkpoint(path: Path) -> Checkpoint:
    stored = _stored(path)
    weights = {
        # Running on several GPUs adds a "module"; CLAM's plain attention has one of its own.
        re.sub(r"^(module\.)?(attention_net\.)?(module\.)?", r"\2", name): value.float()
        for name, value in stored.items()
        if isinstance(name, str) and isinstance(value, Tensor) and not _FOR_TRAINING.search(name)
    }
    if not all(value.isfinite().all() for value in weights.values()):
        raise ModelError(f"{path.name} holds weights that are not numbers.")
    for first, convert in (("attention_net.0", _clam), ("b_classifier.fcc", _dsmil)):
        if f"{first}.weight" in weights:
            try:
                return convert(weights)
            except (KeyError, RuntimeError, ValueError, IndexError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else _first_line(error)
                raise ModelError(f"{path.name} is not a network that we know: {cause}.") from error
    listed = ", ".join(list(weights)[:4]) or "no tensors"
    raise ModelError(f"{path.name} is neither CLAM's nor DSMIL's; it holds {listed}.")


def attention_mil(
    weights: Weights, projection: str, gates: list[str], attention: str, heads: list[str]
) -> Checkpoint:
    """Load any network of CLAM's shape, given the names of its linear layers."""
    hidden, width = weights[f"{projection}.weight"].shape
    branches, narrow = weights[f"{attention}.weight"].shape
    classes = sum(len(weights[f"{head}.weight"]) for head in heads)
    spec = AggregatorSpec(
        name="clam-mb" if branches > 1 else "clam-sb",
        feature_width=width,
        hidden_width=hidden,
        attention_width=narrow,
        gated=len(gates) == 2,
    )
    if classes < 2:
        raise ValueError("it has one output, and so is not a classifier with a softmax")
    layers = {"projection": [projection], "gates": gates, "attention": [attention], "head": heads}
    variant = f"{spec.name.upper()}, {'gated' if spec.gated else 'not gated'}"
    return Checkpoint(variant, _loaded(spec, classes, weights, layers), classes)


def numbered(weights: Weights, prefix: str) -> list[str]:
    """Return the layers `prefix.0`, `prefix.1` and so on that have weights, in order."""
    found = (re.fullmatch(rf"{re.escape(prefix)}\.(\d+)\.weight", name) for name in weights)
    return [f"{prefix}.{number}" for number in sorted(int(each[1]) for each in found if each)]


def _clam(weights: Weights) -> Checkpoint:
    # A dropout layer, which older versions could leave out, shifts the numbers after it.
    net = f"attention_net.{3 if any(n.startswith('attention_net.3.') for n in weights) else 2}"
    gates, attention = [f"{net}.attention_a.0", f"{net}.attention_b.0"], f"{net}.attention_c"
    if plain := numbered(weights, f"{net}.module"):
        gates, attention = plain[:1], plain[-1]
    heads = numbered(weights, "classifiers") or ["classifiers"]
    return attention_mil(weights, "attention_net.0", gates, attention, heads)


def _dsmil(weights: Weights) -> Checkpoint:
    outputs, _, width = weights["b_classifier.fcc.weight"].shape
    weights["b_classifier.fcc.weight"] = weights["b_classifier.fcc.weight"].flatten(1)
    queries = numbered(weights, "b_classifier.q") or ["b_classifier.q"]
    values = numbered(weights, "b_classifier.v")
    spec = AggregatorSpec(
        name="dsmil",
        feature_width=width,
        attention_width=len(weights[f"{queries[0]}.weight"]),
        dropout=0,
        options={
            "one_output": outputs == 1,
            "linear_query": len(queries) == 1,
            "value": bool(values),
        },
    )
    layers = {
        "instance": numbered(weights, "i_classifier.fc") or ["i_classifier.fc"],
        "head": ["b_classifier.fcc"],
        **{f"query.{2 * place}": [name] for place, name in enumerate(queries)},
        **({"value.0": values} if values else {}),
    }
    aggregator = _loaded(spec, max(outputs, 2), weights, layers)
    return Checkpoint("DSMIL", aggregator, outputs, "sigmoid" if outputs > 1 else "softmax")


def _loaded(
    spec: AggregatorSpec, classes: int, weights: Weights, layers: Mapping[str, list[str]]
) -> Aggregator:
    """`layers` gives, for each of ours, those of theirs that are stacked to make it."""
    left = dict(weights)
    state = {
        f"{ours}.{part}": torch.cat([left.pop(f"{each}.{part}") for each in theirs])
        for ours, theirs in layers.items()
        for part in ("weight", "bias")
    }
    if left:  # A fork of the network, which would compute something else without this layer.
        raise ValueError(f"it has a further layer, {next(iter(left))}")
    with torch.random.fork_rng(devices=[]):
        aggregator = build_aggregator(spec, classes)
    aggregator.load_state_dict(aggregator.state_dict() | state)
    return aggregator.eval()


def _stored(path: Path) -> Mapping[Any, Any]:
    try:
        stored: Any = load_file(path) if path.suffix == ".safetensors" else load_tensors(path)
    except SafetensorError as error:
        raise ModelError(f"{path.name} is not a safetensors file, or is cut short.") from error
    if not isinstance(stored, Mapping):
        raise ModelError(f"{path.name} holds a {type(stored).__name__}, not a model's weights.")
    inner = (stored[key] for key in _CONTAINERS if isinstance(stored.get(key), Mapping))
    return next(inner, stored)


def _first_line(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if not line.rstrip().endswith(":")]
    return lines[0].rstrip(".") if lines else "its layers do not fit together"
