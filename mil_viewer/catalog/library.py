"""Find, add and remove model files, and read their cards without loading torch."""

import hashlib
import json
import os
import re
import shutil
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from mil_viewer.catalog.card import FORMAT_VERSION, ModelCard
from mil_viewer.errors import MilViewerError, ModelError
from mil_viewer.store.atomic import replacing
from mil_viewer.store.folders import models_folder
from mil_viewer.store.inputs import refuse_inputs
from mil_viewer.store.settings import load_settings, update_settings

BUNDLED_DEFAULT = "lymph-node"
CARD_KEY = "mil_viewer"
MODEL_SUFFIX = ".safetensors"
CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt")
MAX_HEADER_MB = 16
BUNDLED_FOLDER = Path(str(files("mil_viewer.resources"))) / "models"
ModelName = str | os.PathLike[str] | None
"""An installed model's name, a file, or None for the default model."""


def installed_models() -> dict[str, Path]:
    """Return model files by name. A user's file never shadows a bundled one."""
    found: dict[str, Path] = {}
    for folder in (BUNDLED_FOLDER, models_folder()):
        for path in sorted(folder.glob(f"*{MODEL_SUFFIX}")):
            found.setdefault(path.stem, path)
    return found


def default_model() -> str:
    chosen = load_settings().default_model
    return chosen if chosen in installed_models() else BUNDLED_DEFAULT


def set_default_model(name: str) -> None:
    read_card(_installed(name))
    update_settings(default_model=name)


def find_model(name_or_path: ModelName = None) -> Path:
    installed, name = installed_models(), os.fspath(name_or_path or default_model())
    path = installed.get(name, Path(name))
    if not path.exists():
        raise ModelError(f"{path} is neither a model file nor one of: {', '.join(installed)}.")
    return path


def path_for_new(name: str) -> Path:
    """Return where a model of this name would be installed, or say why it cannot be."""
    if not re.fullmatch(r"\w[\w .()+-]{0,79}", name):
        raise ModelError("Name the model, with letters, digits and spaces.")
    if name.casefold() in {each.casefold() for each in installed_models()}:
        raise ModelError(f"A model is already called “{name}”.")
    return models_folder() / f"{name}{MODEL_SUFFIX}"


def add_model(source: Path, name: str | None = None) -> Path:
    read_card(source)
    target = path_for_new(name or source.stem)
    copy_model(source, target)
    return target


def copy_model(source: Path, target: Path) -> None:
    check_model_destination(target, source)
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)


def remove_model(name: str) -> None:
    path = _installed(name)
    if path.parent == BUNDLED_FOLDER:
        raise ModelError(f"{name} comes with MIL Viewer, and cannot be removed.")
    path.unlink()


def check_model_destination(out: Path, *inputs: Path | None) -> None:
    """A model may replace only another model, and never one that it is made from."""
    if not out.exists():
        return
    refuse_inputs([out], inputs)
    try:
        read_card(out)
    except ModelError as error:
        raise MilViewerError(f"{out} exists and is not a model, so choose another name.") from error


def card_metadata(card_json: str) -> dict[str, str]:
    return {CARD_KEY: card_json, "card_sha256": hashlib.sha256(card_json.encode()).hexdigest()}


def read_card(path: Path) -> ModelCard:
    try:
        _check_header(path)
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
        stored = json.loads(metadata[CARD_KEY])
        if stored["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path.name} needs a newer MIL Viewer.")
        if metadata != card_metadata(metadata[CARD_KEY]):
            raise ModelError(f"{path.name} is damaged: its card does not match its checksum.")
        return ModelCard.model_validate(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "card"
        raise ModelError(f"{path.name} has a damaged card ({where}: {problem['msg']}).") from error
    except (SafetensorError, KeyError, ValueError, TypeError, RecursionError) as error:
        raise ModelError(f"{path.name} is not a MIL Viewer model, or is cut short.") from error
    except OSError as error:
        cause = str(error.strerror or error).lower()
        raise ModelError(f"{path.name} cannot be read: {cause}.") from error


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(9)
    if not start:
        raise ModelError(f"{path.name} is empty, and so is not a MIL Viewer model.")
    if start.startswith((b"PK", b"\x80\x02\x8a")):
        raise ModelError(f"{path.name} is a PyTorch checkpoint, so import it first.")
    if start.endswith(b"{") and int.from_bytes(start[:8], "little") > MAX_HEADER_MB * 10**6:
        raise ModelError(f"{path.name} has a header past the limit of {MAX_HEADER_MB} MB.")


def _installed(name: str) -> Path:
    if name not in (installed := installed_models()):
        raise ModelError(f"“{name}” is not one of the installed models: {', '.join(installed)}.")
    return installed[name]
