"""MIL Viewer's Python API. Each name is imported on first use, so torch loads only if needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mil_viewer.analysis.pipeline import analyze
    from mil_viewer.errors import MilViewerError
    from mil_viewer.explain.shapley import shapley_values
    from mil_viewer.model.importers.importing import wrap_model
    from mil_viewer.model.model import load_model
    from mil_viewer.review.opening import open_slide
    from mil_viewer.training.api import train

__all__ = [
    "MilViewerError",
    "analyze",
    "load_model",
    "open_slide",
    "shapley_values",
    "train",
    "wrap_model",
]

_HOMES = {
    "MilViewerError": "errors",
    "analyze": "analysis.pipeline",
    "load_model": "model.model",
    "open_slide": "review.opening",
    "shapley_values": "explain.shapley",
    "train": "training.api",
    "wrap_model": "model.importers.importing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mil_viewer' has no attribute {name!r}")
    return getattr(import_module(f"mil_viewer.{_HOMES[name]}"), name)
