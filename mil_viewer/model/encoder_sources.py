"""From an encoder's name to its weights, and to the preprocessing that its publisher states."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from mil_viewer.catalog import hub
from mil_viewer.catalog.consent import give_consent, program_hash
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, USUAL_INPUT_PX, EncoderSpec
from mil_viewer.catalog.library import ENCODER_PREFIX, installed_models, read_card
from mil_viewer.catalog.published import DEFAULT_ENCODER, ENCODERS, short_name
from mil_viewer.cohort.feature_file import Recipe
from mil_viewer.errors import DownloadNeededError, EncoderError
from mil_viewer.model.backbone import build_backbone
from mil_viewer.model.torch_files import load_program
from mil_viewer.model.weights import hash_weights

DEFAULT_PATCH_UM = 128.0
"""256 pixels at 20×, as in CLAM."""
_NOT_FOR_BUILDING = ("model_type", "id2label", "label2id", "transformers_version", "auto_map")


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
    spec = _loaded(_spec_in(folder, name, source, patch_px), folder)[0]
    usual_um = ENCODERS[name].patch_um if name in ENCODERS else DEFAULT_PATCH_UM
    return Recipe(encoder=spec, patch_um=patch_um or usual_um)


def load_backbone(
    spec: EncoderSpec, weights: Mapping[str, Tensor] | None
) -> tuple[EncoderSpec, nn.Module]:
    """Return the spec in full, and its network. It never uses the internet."""
    if weights := weights or embedded_weights(spec):
        with _loading(spec.name):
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
        return _loaded(_spec_in(folder, spec.name, repository, spec.input_px), folder)
    found, network = _loaded(spec, folder)
    _check_unchanged(spec, found.weights_sha256)
    return spec, network


def embedded_weights(spec: EncoderSpec) -> Mapping[str, Tensor]:
    """Return the weights that a model's file must hold for this encoder, if any."""
    if not spec.embedded:
        return {}
    with _loading(spec.name):
        if model_path := _model_file(spec.source):
            weights = {
                name.removeprefix(ENCODER_PREFIX): value
                for name, value in load_file(model_path).items()
                if name.startswith(ENCODER_PREFIX)
            }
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
    with _loading(spec.name):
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


def _spec_in(folder: Path, name: str, source: str, patch_px: int | None) -> EncoderSpec:
    is_local, published = Path(source).is_absolute(), ENCODERS.get(name)
    stated = published.spec if published else {}
    patch_px = patch_px or (USUAL_INPUT_PX if published else None)
    with _loading(name):
        if published and published.is_program:
            described: dict[str, Any] = {"architecture": name, "input_px": patch_px}
        else:
            described = _describe(folder, patch_px)
        arguments = described.get("arguments", {}) | stated.get("arguments", {})
        return EncoderSpec(
            name=folder.name if is_local else name,
            source=source,
            embedded=is_local,
            **described | stated | {"arguments": arguments},
        )


def _describe(folder: Path, patch_px: int | None) -> dict[str, Any]:
    config = json.loads((folder / hub.CONFIG).read_bytes())
    if "architecture" in config:
        published = config.get("pretrained_cfg", config)
        input_px = patch_px or published["input_size"][-1]
        arguments = config.get("model_args", {})
        if published.get("fixed_input_size"):
            arguments["img_size"] = input_px
        if pooling := config.get("global_pool"):
            arguments.setdefault("global_pool", pooling)
        statistics = {name: published[name] for name in ("mean", "std")}
        described = {"architecture": config["architecture"], "arguments": arguments}
        return described | statistics | {"input_px": input_px}
    if not (folder / hub.PREPROCESSING).is_file():
        raise ValueError(f"it has no {hub.PREPROCESSING} to say how images are prepared")
    published = json.loads((folder / hub.PREPROCESSING).read_bytes())
    size = (published.get("do_center_crop") and published.get("crop_size")) or published.get("size")
    size = next(iter(size.values())) if isinstance(size, dict) else size
    normalises = published.get("do_normalize", True)
    return {
        "library": "transformers",
        "architecture": config["model_type"],
        "arguments": {k: v for k, v in config.items() if k not in _NOT_FOR_BUILDING},
        "input_px": patch_px or size or USUAL_INPUT_PX,
        "mean": published["image_mean"] if normalises else (0, 0, 0),
        "std": published["image_std"] if normalises else (1, 1, 1),
    }


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise EncoderError(f"The encoder {name} cannot be loaded: it lacks {error}.") from error
    except (OSError, ValueError, RuntimeError, TypeError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".:")
        raise EncoderError(f"The encoder {name} cannot be loaded: {cause}.") from error
