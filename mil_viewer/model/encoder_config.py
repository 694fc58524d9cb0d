"""From a publisher's folder to the spec of its encoder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from mil_viewer.catalog import hub
from mil_viewer.catalog.encoder_spec import USUAL_INPUT_PX, EncoderSpec
from mil_viewer.catalog.published import ENCODERS
from mil_viewer.errors import EncoderError

_NOT_FOR_BUILDING = ("model_type", "id2label", "label2id", "transformers_version", "auto_map")


def spec_in(folder: Path, name: str, source: str, patch_px: int | None) -> EncoderSpec:
    is_local, published = Path(source).is_absolute(), ENCODERS.get(name)
    stated = published.spec if published else {}
    patch_px = patch_px or (USUAL_INPUT_PX if published else None)
    with loading(name):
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
def loading(name: str) -> Iterator[None]:
    """Turn whatever a library raises into one sentence about this encoder."""
    try:
        yield
    except KeyError as error:
        raise EncoderError(f"The encoder {name} cannot be loaded: it lacks {error}.") from error
    except (OSError, ValueError, RuntimeError, TypeError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".:")
        raise EncoderError(f"The encoder {name} cannot be loaded: {cause}.") from error
