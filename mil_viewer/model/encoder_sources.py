"""From an encoder's name to its weights."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from mil_viewer.catalog import hub
from mil_viewer.catalog.consent import give_consent, program_hash
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec
from mil_viewer.catalog.library import installed_models, read_card
from mil_viewer.catalog.published import DEFAULT_ENCODER, ENCODERS, short_name
from mil_viewer.cohort.feature_file import Recipe
from mil_viewer.errors import DownloadNeededError, EncoderError
from mil_viewer.model.backbone import build_backbone
from mil_viewer.model.encoder_config import loading, spec_in
from mil_viewer.model.torch_files import load_program
from mil_viewer.model.weights import hash_weights, take_encoder

DEFAULT_PATCH_UM = 128.0
"""256 pixels at 20×, as in CLAM."""


def resolve_recipe(
    name: str | None,
    patch_um: float | None = None,
    patch_px: int | None = None,
    on_share: hub.OnShare | None = None,
) -> Recipe:
    """`name` is a short name, one of our models, a folder, or a timm or Hugging Face name.

    To name an encoder here is to ask for its download.
    """
    name = name or DEFAULT_ENCODER
    if model_path := _model_file(name):
        return _recipe_of_model(name, model_path, patch_um, patch_px, on_share)
    name = short_name(name)
    source = _source(name)
    is_local = Path(source).is_absolute()
    folder = _own_folder(source) if is_local else hub.download_encoder(name, source, on_share)
    spec = _loaded(spec_in(folder, name, source, patch_px), folder)[0]
    usual_um = ENCODERS[name].patch_um if name in ENCODERS else DEFAULT_PATCH_UM
    return Recipe(encoder=spec, patch_um=patch_um or usual_um)


def load_backbone(
    spec: EncoderSpec, weights: Mapping[str, Tensor] | None
) -> tuple[EncoderSpec, nn.Module]:
    """Return the spec in full, and its network. It never uses the internet."""
    if weights := weights or embedded_weights(spec):
        with loading(spec.name):
            network = build_backbone(spec)
            network.load_state_dict(weights)
        return spec, network
    repository = hub.repository_of(spec)
    if not repository:
        whose = (
            "is not known" if spec.name == UNKNOWN_ENCODER else f"“{spec.name}” is not available"
        )
        raise EncoderError(f"This model's encoder {whose}, so it runs on feature files only.")
    if (folder := hub.local_encoder(spec.name, repository)) is None:
        raise DownloadNeededError(
            f"The encoder {spec.name} has not been downloaded from {repository}; "
            "get it in the model manager, or with `models download`."
        )
    if spec.is_only_named:
        return _loaded(spec_in(folder, spec.name, repository, spec.input_px), folder)
    found, network = _loaded(spec, folder)
    _check_unchanged(spec, found.weights_sha256)
    return spec, network


def embedded_weights(spec: EncoderSpec) -> Mapping[str, Tensor]:
    """Return the weights that a model's file must hold for this encoder, if any."""
    if not spec.embedded:
        return {}
    with loading(spec.name):
        if model_path := _model_file(spec.source):
            weights = take_encoder(load_file(model_path))
        else:
            weights = build_backbone(spec, _own_folder(spec.source)).state_dict()
    _check_unchanged(spec, hash_weights(weights))
    return weights


def is_on_this_machine(name: str) -> bool:
    with suppress(EncoderError):
        source = "" if _model_file(name) else _source(name)
        return not source or Path(source).is_absolute() or bool(hub.local_encoder(name, source))
    return False


def trust_encoder(name: str, on_share: hub.OnShare | None = None) -> None:
    folder = hub.download_encoder(name, ENCODERS[name].repository, on_share)
    give_consent((folder / hub.PROGRAM).read_bytes())


@torch.inference_mode()
def feature_width(spec: EncoderSpec) -> int:
    scales = 2 if spec.context else 1
    if spec.name in ENCODERS:
        return scales * ENCODERS[spec.name].width
    blank = torch.zeros(1, 3, spec.input_px, spec.input_px)
    return scales * int(build_backbone(spec).eval()(blank).shape[1])


def _recipe_of_model(
    name: str,
    path: Path,
    patch_um: float | None,
    patch_px: int | None,
    on_share: hub.OnShare | None,
) -> Recipe:
    card = read_card(path)
    spec, patch_um = card.encoder, patch_um or card.patch_um or DEFAULT_PATCH_UM
    if spec.is_only_named and spec.name in ENCODERS:
        return resolve_recipe(spec.name, patch_um, patch_px or spec.input_px, on_share)
    if repository := hub.repository_of(spec):
        hub.download_encoder(spec.name, repository, on_share)
    changes: dict[str, Any] = {"input_px": patch_px or spec.input_px}
    if spec.embedded:
        changes["source"] = name if name in installed_models() else str(path.absolute())
    return Recipe(
        encoder=EncoderSpec.model_validate(spec.model_dump() | changes), patch_um=patch_um
    )


def _loaded(spec: EncoderSpec, folder: Path) -> tuple[EncoderSpec, nn.Module]:
    """Return the network in a folder, and the spec with the hash of its weights."""
    with loading(spec.name):
        if spec.library == "torchscript":
            program = (folder / hub.PROGRAM).read_bytes()
            network, digest = load_program(program, spec.name), program_hash(program)
        else:
            network = build_backbone(spec, folder)
            digest = hash_weights(network.state_dict())
    return spec.model_copy(update={"weights_sha256": digest}), network


def _check_unchanged(spec: EncoderSpec, digest: str) -> None:
    if digest != spec.weights_sha256:
        raise EncoderError(f"The weights at {spec.source} are not those that {spec.name} had.")


def _model_file(name: str) -> Path | None:
    return Path(name) if Path(name).is_file() else installed_models().get(name)


def _source(name: str) -> str:
    if name in ENCODERS:
        return ENCODERS[name].repository
    if Path(name).is_dir() or name.startswith((".", "/", "~")) or Path(name).is_absolute():
        return str(Path(name).expanduser().resolve())
    repository = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if "/" in repository:
        return repository
    import timm

    try:
        published = timm.get_pretrained_cfg(name)
    except RuntimeError:  # A known architecture with an unknown tag.
        published = None
    if published is None or not published.hf_hub_id:
        raise EncoderError(
            f"The encoder “{name}” is not one that `models list` names, a folder, "
            "or a published model."
        )
    return str(published.hf_hub_id)


def _own_folder(source: str) -> Path:
    if not (Path(source) / hub.CONFIG).is_file():
        raise EncoderError(f"The encoder's folder {source} is missing, or has no {hub.CONFIG}.")
    return Path(source)
