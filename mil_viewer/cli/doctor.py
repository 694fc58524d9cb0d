import platform
import tempfile
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import typer

from mil_viewer.cli.display import has_display, require_qt
from mil_viewer.cli.messages import console
from mil_viewer.errors import MilViewerError, describe

LIBRARIES = ("torch", "timm", "numpy", "tifffile", "imagecodecs", "h5py", "PySide6-Essentials")


def doctor() -> None:
    """Print versions, the device, its precision and the folders, and check each."""
    from mil_viewer.store import folders

    checks: dict[str, Callable[[], str]] = {
        "MIL Viewer": lambda: version("mil-viewer"),
        "System": lambda: f"{platform.platform()}, Python {platform.python_version()}",
        "Libraries": lambda: ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
        "OpenSlide": lambda: str(import_module("openslide").__library_version__),
        "Window": _window,
        "Device": _device,
        "Precision": _precision,
        "Default model": _model,
        "Settings": _settings,
        "Reviews": lambda: _writable(folders.reviews_folder()),
        "Models": lambda: _writable(folders.models_folder()),
        "Cache": lambda: f"{_writable(folders.cache_folder())}, {_cache_use()}",
        "Log": lambda: str(folders.log_file()),
    }
    problems = 0
    for title, check in checks.items():
        try:
            said = check()
        except Exception as error:
            said, problems = f"PROBLEM: {describe(error)}", problems + 1
        print(f"{title:<14} {said}", flush=True)
    raise typer.Exit(int(problems > 0))


def clear_cache() -> None:
    """Delete cached features and results. Reviews and models stay."""
    from mil_viewer.store import cache_limit

    console.print(cache_limit.clear_cache())


def _window() -> str:
    if not has_display():
        return "No display"
    require_qt()
    return "Qt loads"


def _device() -> str:
    from mil_viewer.model.device import describe_devices

    return describe_devices()


def _precision() -> str:
    from mil_viewer.model.device import choose_device, choose_dtype

    return str(choose_dtype(choose_device(), "auto")).removeprefix("torch.")


def _model() -> str:
    from mil_viewer.model.model import load_model

    return load_model().card.name


def _settings() -> str:
    from mil_viewer.store.folders import settings_file
    from mil_viewer.store.settings import settings_problem

    if problem := settings_problem():
        raise MilViewerError(problem)
    return str(settings_file())


def _writable(folder: Path) -> str:
    from mil_viewer.store.folders import make_folder

    make_folder(folder)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(bytes(4096))
    return str(folder)


def _cache_use() -> str:
    from mil_viewer.store.cache_limit import limit_bytes, used_bytes

    return f"{used_bytes() / 1e9:.1f} of {limit_bytes() / 1e9:g} GB used"
