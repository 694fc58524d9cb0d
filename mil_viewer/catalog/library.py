"""Find model files, and read their cards without loading torch."""

import json
import os
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from mil_viewer.catalog.card import FORMAT_VERSION, ModelCard
from mil_viewer.errors import ModelError
from mil_viewer.store.folders import models_folder

DEFAULT_MODEL = "lymph-node"
ENCODER_PREFIX = "encoder."
CARD_KEY = "mil_viewer"
MODEL_SUFFIX = ".safetensors"
BUNDLED_FOLDER = Path(str(files("mil_viewer.resources"))) / "models"


def installed_models() -> dict[str, Path]:
    """Return model files by name. A user's file never shadows a bundled one."""
    found: dict[str, Path] = {}
    for folder in (BUNDLED_FOLDER, models_folder()):
        for path in sorted(folder.glob(f"*{MODEL_SUFFIX}")):
            found.setdefault(path.stem, path)
    return found


def find_model(name_or_path: str | os.PathLike[str]) -> Path:
    installed = installed_models()
    path = installed.get(os.fspath(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ModelError(f"{path} is neither a model file nor one of: {', '.join(installed)}.")
    return path


def read_card(path: Path) -> ModelCard:
    try:
        with safe_open(path, framework="numpy") as file:
            stored = json.loads((file.metadata() or {})[CARD_KEY])
        if stored["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path.name} needs a newer MIL Viewer.")
        return ModelCard.model_validate(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "card"
        raise ModelError(f"{path.name} has a damaged card ({where}: {problem['msg']}).") from error
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise ModelError(f"{path.name} is not a MIL Viewer model, or is cut short.") from error
    except OSError as error:
        raise ModelError(f"{path.name} cannot be read: {error}.") from error
