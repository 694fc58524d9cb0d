"""Get a published encoder's files. Once they are here, the network is never asked again."""

import os
from contextlib import suppress
from pathlib import Path

from mil_viewer.errors import EncoderError

CONFIG, PREPROCESSING = "config.json", "preprocessor_config.json"
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def repository_folder(repository: str) -> Path:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    def cached(name: str) -> Path | None:
        path = try_to_load_from_cache(repository, name)
        return Path(path) if isinstance(path, str) else None

    def download(name: str) -> bool:
        with suppress(errors.RemoteEntryNotFoundError):
            return bool(hf_hub_download(repository, name))
        return False

    try:
        # Weights come last, so having them means having the rest.
        if not (cached(CONFIG) and any(map(cached, WEIGHT_FILES))):
            if download(CONFIG) and '"model_type"' in Path(str(cached(CONFIG))).read_text():
                download(PREPROCESSING)
            any(map(download, WEIGHT_FILES))
    except errors.GatedRepoError as error:
        raise EncoderError(
            f"{repository} is gated: ask for access at https://huggingface.co/{repository}, "
            "then run `hf auth login`."
        ) from error
    except (OSError, errors.HfHubHTTPError, errors.HFValidationError) as error:
        raise EncoderError(
            f"{repository} could not be downloaded from Hugging Face: check its name and your "
            "connection, or download it elsewhere and give its folder."
        ) from error
    config = cached(CONFIG)
    if config is None or not any(map(cached, WEIGHT_FILES)):
        raise EncoderError(f"{repository} lacks {CONFIG} or {' or '.join(WEIGHT_FILES)}.")
    return config.parent
