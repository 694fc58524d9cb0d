"""Make a whole model of another tool's network, from what the user says that its file lacks."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from mil_viewer.catalog.card import MODULE_AGGREGATOR, AggregatorSpec, ModelCard
from mil_viewer.catalog.consent import give_consent
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, USUAL_INPUT_PX, EncoderSpec, Precision
from mil_viewer.catalog.hub import OnShare
from mil_viewer.catalog.published import ENCODERS, MODELS, short_name
from mil_viewer.cohort.labels import choose_negative
from mil_viewer.errors import ConsentNeededError, EncoderError, ModelError
from mil_viewer.model.aggregators.foreign import Foreign
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder_sources import (
    embedded_weights,
    feature_width,
    is_on_this_machine,
    resolve_recipe,
    trust_encoder,
)
from mil_viewer.model.importers.checkpoints import Checkpoint
from mil_viewer.model.importers.spinpath import as_checkpoint, fetch_spinpath
from mil_viewer.model.model import Model
from mil_viewer.model.torch_files import load_program

NO_ENCODER = "none"
UNSTATED_TISSUE = "Not stated"
Say = Callable[[str], None]


@dataclass(frozen=True)
class Facts:
    """What a bare network does not say about itself."""

    name: str
    classes: Sequence[str] = ()
    encoder: str | None = None
    patch_um: float | None = None
    patch_px: int | None = None
    negative_class: str | None = None
    tissue: str | None = None
    licence: str = ""


@dataclass(frozen=True)
class Fetching:
    """Whether an encoder that is not here is downloaded, and who is told."""

    wanted: bool = True
    say: Say = lambda _: None
    on_share: OnShare | None = None


def import_checkpoint(
    checkpoint: Checkpoint, facts: Facts, fetching: Fetching, notes: dict[str, str] | None = None
) -> Model:
    classes, width = _classes(checkpoint, facts.classes), checkpoint.aggregator.spec.feature_width
    name = short_name(facts.encoder or NO_ENCODER)
    if name in ENCODERS:
        _check_width(name, ENCODERS[name].width, width)
    encoder = _encoder(name, facts.patch_px, fetching)
    if name not in ENCODERS and not encoder.is_only_named:
        _check_width(name, feature_width(encoder), width)
    # One output says how far a slide is from the first class, whatever that is called.
    is_lone = checkpoint.outputs == len(facts.classes) == 1
    card = ModelCard(
        name=facts.name,
        tissue=facts.tissue or UNSTATED_TISSUE,
        task=checkpoint.task,
        classes=classes,
        negative_class=classes[0] if is_lone else choose_negative(classes, facts.negative_class),
        patch_um=facts.patch_um,
        encoder=encoder.model_copy(update={"source": ""}) if encoder.embedded else encoder,
        aggregator=checkpoint.aggregator.spec,
        licence=facts.licence,
        notes={"Imported from": f"{checkpoint.variant}."} | (notes or {}),
    )
    return Model(card, checkpoint.aggregator, None, embedded_weights(encoder))


def import_spinpath(source: str, facts: Facts, fetching: Fetching, *, trusted: bool) -> Model:
    """`source` is one of the published models' short names, a repository, or a folder."""
    if not trusted:
        raise ConsentNeededError(
            f"{source} is a program, which could do anything that you can on this computer; "
            "if you trust its author, allow it with --trust-code."
        )
    published = MODELS.get(source) or next(
        (each for each in MODELS.values() if each.repository == source), None
    )
    config, program = fetch_spinpath(
        published.repository if published else source, fetching.on_share
    )
    give_consent(program)
    encoder = facts.encoder or short_name(config.feature_extractor, "SpinPath")
    width = ENCODERS[encoder].width if encoder in ENCODERS else None
    checkpoint = as_checkpoint(load_program(program, source), len(config.class_names), width)
    if encoder in ENCODERS and ENCODERS[encoder].is_program and fetching.wanted:
        _or_features_only(fetching, lambda: trust_encoder(encoder, fetching.on_share))
    stated = Facts(
        facts.name,
        facts.classes or config.class_names,
        encoder if encoder in ENCODERS or facts.encoder else f"{NO_ENCODER}:{encoder}",
        facts.patch_um or config.patch_size_um,
        facts.patch_px,
        facts.negative_class,
        facts.tissue or (published.tissue if published else None),
        facts.licence or (published.licence if published else ""),
    )
    reported = {"Its publisher reports": published.reported} if published else {}
    model = import_checkpoint(
        checkpoint, stated, fetching, {k: v for k, v in reported.items() if v}
    )
    return model.carrying(program) if isinstance(checkpoint.aggregator, Foreign) else model


def wrap_model(
    module: nn.Module,
    classes: Sequence[str],
    *,
    encoder: str | os.PathLike[str] | None = None,
    patch_um: float | None = None,
    patch_px: int | None = None,
    width: int | None = None,
    negative_class: str | None = None,
    device: str | None = None,
    precision: Precision = "auto",
) -> Model:
    """Make a model of a module that maps features (N, D) to logits, or to logits and attention.

    Without an encoder it runs on feature files, and needs their `width`.
    """
    if encoder is not None:
        encoder = os.fspath(encoder)
        recipe = resolve_recipe(encoder, patch_um, patch_px)
        patch_um, patch_px = recipe.patch_um, recipe.encoder.input_px
        width = feature_width(recipe.encoder)
    if width is None:
        raise ModelError("Give the module's encoder, or the width of its features.")
    spec = AggregatorSpec(name=MODULE_AGGREGATOR, feature_width=width, dropout=0)
    checkpoint = Checkpoint("A Python module", Foreign(spec, len(classes), module), len(classes))
    facts = Facts(type(module).__name__, classes, encoder, patch_um, patch_px, negative_class)
    return import_checkpoint(checkpoint, facts, Fetching()).on(choose_device(device), precision)


def _classes(checkpoint: Checkpoint, names: Sequence[str]) -> tuple[str, ...]:
    if checkpoint.outputs == len(names) == 1:
        return f"not {names[0]}", names[0]
    if len(names) != max(checkpoint.outputs, 2):
        wanted = "one class, or two" if checkpoint.outputs == 1 else f"{checkpoint.outputs} classes"
        raise ModelError(f"This {checkpoint.variant} network has {wanted}, not {len(names)}.")
    if len({name.casefold() for name in names if name}) < len(names):
        raise ModelError("Each class needs a name of its own.")
    return tuple(names)


def _encoder(name: str, patch_px: int | None, fetching: Fetching) -> EncoderSpec:
    """An encoder that cannot be had is kept by name, since feature files do not need it."""
    is_withheld, bare = name.partition(":")[0] == NO_ENCODER, name.removeprefix(f"{NO_ENCODER}:")
    only_named = EncoderSpec(
        name=UNKNOWN_ENCODER if name == NO_ENCODER else bare, input_px=patch_px or USUAL_INPUT_PX
    )
    if is_withheld or not (fetching.wanted or is_on_this_machine(name)):
        return only_named
    if not is_on_this_machine(name) and name in ENCODERS and ENCODERS[name].is_program:
        return only_named
    if Path(name).exists():
        return resolve_recipe(name, None, patch_px).encoder
    found: list[EncoderSpec] = []
    _or_features_only(
        fetching,
        lambda: found.append(resolve_recipe(name, None, patch_px, fetching.on_share).encoder),
    )
    return found[0] if found else only_named


def _or_features_only(fetching: Fetching, fetch: Callable[[], None]) -> None:
    try:
        fetch()
    except EncoderError as error:
        fetching.say(f"{error} Until then, the model runs on feature files only.")


def _check_width(name: str, given: int, needed: int) -> None:
    if given != needed:
        raise ModelError(f"The network takes {needed:,} features, but {name} gives {given:,}.")
