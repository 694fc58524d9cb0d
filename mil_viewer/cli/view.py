import os
from pathlib import Path
from typing import Annotated

import typer

from mil_viewer.cli import options
from mil_viewer.cli.display import has_display, require_qt
from mil_viewer.errors import MilViewerError


def view(
    slide: Annotated[Path | None, typer.Argument(metavar="[SLIDE|FOLDER]")] = None,
    model: options.Model = None,
    features: options.StoredFeatures = None,
) -> None:
    """Open the window."""
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.cohort.feature_folder import FeatureFolder

    if slide is not None and not slide.exists():
        raise MilViewerError(f"{slide} is not a file, a folder or a command; see --help.")
    model_path = find_model(model)
    read_card(model_path)
    folder = FeatureFolder(features) if features else None
    if not has_display() and "QT_QPA_PLATFORM" not in os.environ:
        raise MilViewerError("There is no display here; `predict` and `snapshot` need none.")
    require_qt()
    from mil_viewer.ui.app import run_window

    raise typer.Exit(run_window(slide, model_path, folder))
