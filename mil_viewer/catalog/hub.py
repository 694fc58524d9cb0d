"""Published files. This is the only code that uses the network, and only `download` does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.catalog.published import ENCODERS
from mil_viewer.errors import EncoderError
from mil_viewer.store.folders import encoders_folder

CONFIG, PREPROCESSING, PROGRAM = "config.json", "preprocessor_config.json", "torchscript_model.pt"
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
OnShare = Callable[[float], None]

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def download(repository: str, name: str, on_share: OnShare | None = None) -> Path | None:
    """Return one of a repository's files, or None if it has no such file."""
    from huggingface_hub import errors, hf_hub_download

    if cached := _cached(repository, name):
        return cached
    try:
        return Path(hf_hub_download(repository, name, tqdm_class=_reporting(on_share)))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError as error:
        raise EncoderError(f"{repository} is gated: {_how_to_ask(repository)}.") from error
    except (OSError, errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise EncoderError(
            f"{repository} could not be downloaded from Hugging Face: check its name and your "
            "connection."
        ) from error


def local_encoder(name: str, repository: str) -> Path | None:
    """Return the folder that holds an encoder's files, if they are all on this machine."""
    is_program = name in ENCODERS and ENCODERS[name].is_program
    weights = (PROGRAM,) if is_program else WEIGHT_FILES
    if name in ENCODERS and any((encoders_folder() / name / each).is_file() for each in weights):
        return encoders_folder() / name
    # Weights are downloaded last, so having them means having the rest.
    found = next(filter(None, (_cached(repository, each) for each in weights)), None)
    return found.parent if found and (is_program or (found.parent / CONFIG).is_file()) else None


def download_encoder(name: str, repository: str, on_share: OnShare | None = None) -> Path:
    if folder := local_encoder(name, repository):
        return folder
    try:
        if name in ENCODERS and ENCODERS[name].is_program:
            download(repository, PROGRAM, on_share)
        elif config := download(repository, CONFIG):
            if b'"model_type"' in config.read_bytes():
                download(repository, PREPROCESSING)
            any(download(repository, each, on_share) for each in WEIGHT_FILES)
    except EncoderError as error:
        raise EncoderError(f"{error} {_other_ways(name, str(error))}") from error
    if folder := local_encoder(name, repository):
        return folder
    raise EncoderError(f"{repository} lacks {CONFIG} or {' or '.join(WEIGHT_FILES)}.")


def repository_of(spec: EncoderSpec) -> str:
    """Return where a model's encoder is downloaded from, or nothing if it is not."""
    if spec.is_only_named and spec.name in ENCODERS:
        return ENCODERS[spec.name].repository
    return "" if spec.embedded or Path(spec.source).is_absolute() else spec.source


def needs_download(spec: EncoderSpec) -> bool:
    repository = repository_of(spec)
    return bool(repository) and local_encoder(spec.name, repository) is None


def _cached(repository: str, name: str) -> Path | None:
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, name)
    except errors.HFValidationError as error:
        raise EncoderError(f"“{repository}” is not the name of a Hugging Face model.") from error
    return Path(path) if isinstance(path, str) else None


def _how_to_ask(repository: str) -> str:
    return f"ask for access at https://huggingface.co/{repository}, then run `hf auth login`"


def _other_ways(name: str, said: str) -> str:
    if name not in ENCODERS:
        return "Or download it elsewhere, and give its folder."
    encoder = ENCODERS[name]
    is_news = encoder.is_gated and "gated" not in said
    gate = f"It is gated, so {_how_to_ask(encoder.repository)}. " if is_news else ""
    return f"{gate}Or download it elsewhere, and put its files in {encoders_folder() / name}."


def _reporting(on_share: OnShare | None) -> Any:
    """Return the progress bar's class, which is how the hub's client reports progress."""
    if on_share is None:
        return None
    from tqdm import tqdm

    report = on_share

    class Reporting(tqdm):  # type: ignore[misc]
        def display(self, *_: object, **__: object) -> None:
            if self.total:
                report(min(self.n / self.total, 1))

    return Reporting
