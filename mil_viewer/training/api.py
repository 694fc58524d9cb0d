"""`mil_viewer.train`: the same run as the command line's, from plain arguments."""

from pathlib import Path
from typing import Any

from mil_viewer.analysis.pipeline import AnyPath
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.cohort.columns import ColumnChoices
from mil_viewer.cohort.study import Source, design_study
from mil_viewer.model.encoding import Encoding
from mil_viewer.model.model import Model
from mil_viewer.training.gathering import Report, Resources
from mil_viewer.training.order import Order
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.workflow import run_training


def train(
    table: AnyPath,
    *,
    out: AnyPath,
    slides: AnyPath | None = None,
    features: AnyPath | None = None,
    encoder: str | None = None,
    patch_um: float | None = None,
    patch_px: int | None = None,
    overlap: float = 0,
    context: int | None = None,
    macenko: bool = False,
    stain_reference: AnyPath | None = None,
    time_column: str | None = None,
    event_column: str | None = None,
    label_column: str | None = None,
    slide_column: str | None = None,
    patient_column: str | None = None,
    split_column: str | None = None,
    site_column: str | None = None,
    split_file: AnyPath | None = None,
    by_site: bool = False,
    folds: int | None = None,
    negative_class: str | None = None,
    tissue: str | None = None,
    truth: AnyPath | None = None,
    mpp: float | None = None,
    device: str | None = None,
    precision: Precision = "auto",
    scheduler: str | None = None,
    ignore_review: bool = False,
    on_event: Report = lambda _: None,
    **settings: Any,
) -> Model:
    """Train a model from slide labels, save it at `out` with its figures, and return it.

    The arguments are `mil-viewer train`'s options. `settings` are `method` and the rest.
    """
    chosen = TrainSettings(**({"method": "abmil"} if time_column else {}) | settings)
    columns = ColumnChoices(
        slide_column,
        patient_column,
        label_column,
        split_column,
        site_column,
        time_column,
        event_column,
    )
    source = Source(
        Path(table), _path(slides), _path(features), columns, _path(split_file), by_site
    )
    study = design_study(source, chosen.seed, folds, negative_class)
    resources = Resources(device, precision, scheduler, mpp, ignore_review)
    encoding = Encoding(
        encoder, patch_um, patch_px, overlap, context, macenko, _path(stain_reference)
    )
    order = Order(source, Path(out), chosen, resources, encoding, tissue, _path(truth))
    return run_training(study, order, on_event)[0]


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
