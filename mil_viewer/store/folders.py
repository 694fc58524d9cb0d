"""Where MIL Viewer keeps its files. `MIL_VIEWER_HOME` moves all of them."""

import os
from pathlib import Path

from platformdirs import PlatformDirs

_PLATFORM = PlatformDirs("mil-viewer", appauthor=False)


def _folder(platform_root: Path, *parts: str) -> Path:
    home = os.environ.get("MIL_VIEWER_HOME")
    return (Path(home).expanduser() if home else platform_root).joinpath(*parts)


def cache_folder(kind: str) -> Path:
    """Return the folder for one kind of file that can always be made again."""
    return _folder(_PLATFORM.user_cache_path, "cache", kind)


def reviews_folder() -> Path:
    return _folder(_PLATFORM.user_data_path, "reviews")


def models_folder() -> Path:
    return _folder(_PLATFORM.user_data_path, "models")


def encoders_folder() -> Path:
    """Return where an encoder that was downloaded elsewhere goes, in a folder of its short name."""
    return _folder(_PLATFORM.user_data_path, "encoders")


def consents_folder() -> Path:
    return _folder(_PLATFORM.user_data_path, "consents")


def settings_file() -> Path:
    return _folder(_PLATFORM.user_config_path, "settings.json")
