"""Where MIL Viewer keeps its files. `MIL_VIEWER_HOME` moves all of them."""

import os
from pathlib import Path

from platformdirs import PlatformDirs

_PLATFORM = PlatformDirs("mil-viewer", appauthor=False)


def _folder(platform_root: Path, *parts: str) -> Path:
    home = os.environ.get("MIL_VIEWER_HOME")
    return (Path(home).expanduser().absolute() if home else platform_root).joinpath(*parts)


def cache_folder(kind: str = "") -> Path:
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


def log_file() -> Path:
    return _folder(_PLATFORM.user_log_path, "logs", "mil-viewer.log")


def is_ours(path: Path) -> bool:
    """Whether it is among the files that are kept for, and private to, this user."""
    kept = cache_folder(), reviews_folder(), models_folder(), consents_folder(), log_file().parent
    return path == settings_file() or any(map(path.absolute().is_relative_to, kept))


def make_folder(path: Path) -> None:
    """`Path.mkdir` would give its mode to the last folder alone."""
    if not path.is_dir():
        if path.parent != path:
            make_folder(path.parent)
        path.mkdir(0o700 if is_ours(path) else 0o777, exist_ok=True)
