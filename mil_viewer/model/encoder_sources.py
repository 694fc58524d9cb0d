"""From an encoder's name to its weights, and to the preprocessing that its publisher states."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.catalog.library import ENCODER_PREFIX, installed_models, read_card
from mil_viewer.cohort.feature_file import Recipe
from mil_viewer.errors import EncoderError
from mil_viewer.model.backbone import build_backbone
from mil_viewer.model.hub import CONFIG, PREPROCESSING, repository_folder
from mil_viewer.model.weights import hash_weights

DEFAULT_ENCODER = "resnet50-trunc"
DEFAULT_PATCH_UM = 128.0
"""256 pixels at 20×, as in CLAM."""
DEFAULT_INPUT_PX = 224
SHORT_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "resnet50-trunc": ("timm/resnet50.tv_in1k", {"stages": (3,)}),
}
_OPTIONS_NOT_FOR_BUILDING = (
    "model_type",
    "id2label",
    "label2id",
    "transformers_version",
    "auto_map",
)


def resolve_recipe(
    name: str | None, patch_um: float | None = None, patch_px: int | None = None
) -> Recipe:
    """`name` is a short name, one of our models, a folder, or a timm or Hugging Face name."""
    name = name or DEFAULT_ENCODER
    if model_path := _model_file(name):
        card = read_card(model_path)
        source = name if name in installed_models() else str(model_path.absolute())
        changes = {"input_px": patch_px or card.encoder.input_px}
        changes_if_embedded = {"source": source} if card.encoder.embedded else {}
        spec = EncoderSpec.model_validate(card.encoder.model_dump() | changes | changes_if_embedded)
        return Recipe(encoder=spec, patch_um=patch_um or card.patch_um)
    source, options = SHORT_NAMES.get(name) or (_source(name), {})
    folder = _folder(source)
    is_local = Path(source).is_absolute()
    with _loading(name):
        spec = EncoderSpec(
            name=folder.name if is_local else name,
            source=source,
            embedded=is_local,
            **_describe(folder, patch_px) | options,
        )
        digest = hash_weights(build_backbone(spec, folder).state_dict())
    spec = spec.model_copy(update={"weights_sha256": digest})
    return Recipe(encoder=spec, patch_um=patch_um or DEFAULT_PATCH_UM)


def source_weights(spec: EncoderSpec) -> Mapping[str, Tensor]:
    """Return the very weights that the spec was made with, downloading them if need be."""
    with _loading(spec.name):
        if model_path := _model_file(spec.source):
            stored = load_file(model_path).items()
            weights = {
                k.removeprefix(ENCODER_PREFIX): v for k, v in stored if k.startswith(ENCODER_PREFIX)
            }
        else:
            weights = build_backbone(spec, _folder(spec.source)).state_dict()
    if hash_weights(weights) != spec.weights_sha256:
        raise EncoderError(f"The weights at {spec.source} are not those that {spec.name} had.")
    return weights


def _model_file(name: str) -> Path | None:
    return Path(name) if Path(name).is_file() else installed_models().get(name)


def _source(name: str) -> str:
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
        known = ", ".join([*SHORT_NAMES, *installed_models()])
        raise EncoderError(f"The encoder “{name}” is not {known}, a folder, or a published model.")
    return str(published.hf_hub_id)


def _folder(source: str) -> Path:
    if not Path(source).is_absolute():
        return repository_folder(source)
    if not (Path(source) / CONFIG).is_file():
        raise EncoderError(f"The encoder's folder {source} is missing, or has no {CONFIG}.")
    return Path(source)


def _describe(folder: Path, patch_px: int | None) -> dict[str, Any]:
    config = json.loads((folder / CONFIG).read_bytes())
    if "architecture" in config:
        published = config.get("pretrained_cfg", config)
        input_px = patch_px or published["input_size"][-1]
        arguments = config.get("model_args", {})
        if published.get("fixed_input_size"):
            arguments["img_size"] = input_px
        if pooling := config.get("global_pool"):
            arguments.setdefault("global_pool", pooling)
        described = {"architecture": config["architecture"], "arguments": arguments}
        return described | {
            "input_px": input_px,
            "mean": published["mean"],
            "std": published["std"],
        }
    if not (folder / PREPROCESSING).is_file():
        raise ValueError(f"it has no {PREPROCESSING} to say how images are prepared")
    published = json.loads((folder / PREPROCESSING).read_bytes())
    size = (published.get("do_center_crop") and published.get("crop_size")) or published.get("size")
    size = next(iter(size.values())) if isinstance(size, dict) else size
    normalises = published.get("do_normalize", True)
    return {
        "library": "transformers",
        "architecture": config["model_type"],
        "arguments": {k: v for k, v in config.items() if k not in _OPTIONS_NOT_FOR_BUILDING},
        "input_px": patch_px or size or DEFAULT_INPUT_PX,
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
