"""A whole training run: table and slides in; a model, its figures and its plots out."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mil_viewer.analysis.tasks import Extract
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec
from mil_viewer.catalog.library import check_model_destination
from mil_viewer.catalog.published import ENCODERS, short_name
from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.matching import Entry
from mil_viewer.cohort.splits import Split, check_classes
from mil_viewer.cohort.study import Source, Study, left_out_notices
from mil_viewer.cohort.truth import Truth
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import PREDICTIONS, failure_row
from mil_viewer.explain.verdict import count
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder_sources import (
    embedded_weights,
    feature_width,
    is_on_this_machine,
    resolve_recipe,
)
from mil_viewer.model.model import Model
from mil_viewer.store.folders import cache_folder, make_folder
from mil_viewer.store.inputs import refuse_inputs
from mil_viewer.training.fitting import Fitter
from mil_viewer.training.gathering import UNVERIFIED_NOTICE, Gathered, Report, Resources
from mil_viewer.training.metrics import HEADLINE_METRICS
from mil_viewer.training.outputs import figure_table, write_details, write_metrics
from mil_viewer.training.scoring import Scored, score, summarise
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Epoch

UNSTATED_TISSUE = "Tissue like its training slides"


@dataclass(frozen=True)
class Order:
    """What is asked of a run, beyond its study."""

    source: Source
    out: Path
    settings: TrainSettings
    resources: Resources
    encoder: str | None = None
    patch_um: float | None = None
    patch_px: int | None = None
    tissue: str | None = None
    truth: Path | None = None


def run_training(study: Study, order: Order, report: Report) -> tuple[Model, dict[str, Any]]:
    """Features and checkpoints are kept until it succeeds, so the same call resumes it."""
    out, device = order.out, choose_device(order.resources.device)
    make_folder(out.parent)
    inputs = order.source.table, order.source.split_file, order.truth
    check_model_destination(out, Path(order.encoder) if order.encoder else None)
    refuse_inputs(
        [out.with_suffix(".metrics.json"), out.with_suffix(".evaluation") / PREDICTIONS], inputs
    )
    entries = [entry for part in Part for entry in study.split[part]]
    truth = Truth(order.truth, entries) if order.truth else None
    work = cache_folder("training") / hashlib.sha256(bytes(out.resolve())).hexdigest()[:32]
    gathered = _gather(entries, order, work, report)
    split, *folds = (_usable(each, study, gathered) for each in (study.split, *study.folds))
    weights = embedded_weights(gathered.encoder)
    tissue = order.tissue or UNSTATED_TISSUE
    fitter = Fitter(study, gathered, order.settings, device, work, out.stem, tissue, weights)

    def on_epoch(run: str) -> Callable[[Epoch], None]:
        return lambda epoch: report({"event": "epoch", "run": run, **asdict(epoch)})

    by_fold = [
        score(fitter.fit(fold, on_epoch(f"fold {number}")), fold[Part.TEST], gathered, truth)
        for number, fold in enumerate(folds, start=1)
    ]
    model = fitter.fit(split, on_epoch("model"))
    held_out = score(model, split[Part.TEST] or split[Part.VALID], gathered, truth)
    counted = [each for fold in by_fold for each in fold] or held_out
    metrics = _metrics(model, by_fold, held_out, has_test=bool(split[Part.TEST]))
    metrics["notices"] += left_out_notices(study.cohort, study.split)
    doubts = {} if gathered.is_verified else {"Encoder": UNVERIFIED_NOTICE}
    metrics["notices"] += doubts.values()
    metrics["failed"] = gathered.failures
    model = model.revised(
        notes=_notes(split, order.settings) | doubts,
        tables={f"Measured on {metrics['measured_on']}": figure_table(metrics)},
    )
    model.save(out)
    metrics["misclassified"] = [_mistake(each) for each in counted if each.is_wrong]
    write_metrics(out.with_suffix(".metrics.json"), metrics)
    failures = [failure_row(*failure) for failure in gathered.failures.items()]
    write_details(out.with_suffix(".evaluation"), model.card, counted, failures)
    shutil.rmtree(work, ignore_errors=True)
    return model, metrics


def _gather(entries: list[Entry], order: Order, work: Path, report: Report) -> Gathered:
    if order.source.slides:
        report({"event": "note", "text": "Loading the encoder, and downloading it if need be"})
        recipe, on = resolve_recipe(order.encoder, order.patch_um, order.patch_px), order.resources
        task = Extract(recipe, (work / recipe.digest()[:16]).absolute(), on.precision, on.device)
        gathered = Gathered(recipe.encoder, recipe.patch_um)
        gathered.encode(entries, task, on, report)
        return gathered
    name = short_name(order.encoder or UNKNOWN_ENCODER)
    gathered = Gathered(EncoderSpec(name=name), order.patch_um)
    if name in ENCODERS:
        gathered.width = ENCODERS[name].width
    elif order.encoder and is_on_this_machine(name):
        gathered.encoder = resolve_recipe(name, None, order.patch_px).encoder
        gathered.width = feature_width(gathered.encoder)
    gathered.take_files(entries, report)
    encoder = gathered.encoder
    if order.patch_px not in (None, encoder.input_px):
        if not encoder.is_only_named:
            raise FeatureError(f"The features were made at {encoder.input_px} px, not as asked.")
        gathered.encoder = EncoderSpec(name=encoder.name, input_px=order.patch_px)
    return gathered


def _usable(split: Split, study: Study, gathered: Gathered) -> Split:
    """Drop the slides that failed, and refuse a slide that is in two parts under two names."""
    usable = {part: gathered.usable(entries) for part, entries in split.items()}
    check_classes(usable, set(study.classes), by_site=False)
    first_seen: dict[str, tuple[Part, str]] = {}
    for part, entries in usable.items():
        for name in (entry.slide_id for entry in entries):
            other_part, other = first_seen.setdefault(
                gathered.files[name].fingerprint, (part, name)
            )
            if other_part is not part:
                raise MilViewerError(f"{other} and {name} are one slide, so remove one of them.")
    return usable


def _metrics(
    model: Model, by_fold: list[list[Scored]], held_out: list[Scored], *, has_test: bool
) -> dict[str, Any]:
    kind = "test slide" if has_test else "validation slide"
    own = summarise(held_out, model.card) | {"measured_on": count(len(held_out), kind)}
    if not by_fold:
        caution = "There are no test slides, and figures from validation slides are optimistic."
        return own | {"notices": [] if has_test else [caution]}
    folds = [summarise(fold, model.card) for fold in by_fold if fold]
    metrics = summarise([each for fold in by_fold for each in fold], model.card)
    for name in HEADLINE_METRICS:
        metrics[name] = float(np.mean([fold[name] for fold in folds if fold[name] is not None]))
    measured_on = f"{count(metrics['slides'], 'slide')}, in {len(folds)} folds"
    extra = {"test": own} if has_test else {}
    return metrics | extra | {"folds": folds, "measured_on": measured_on, "notices": []}


def _notes(split: Split, settings: TrainSettings) -> dict[str, str]:
    train, valid = (count(len(split[part]), "slide") for part in (Part.TRAIN, Part.VALID))
    method = f"{settings.method.upper()}, from slide labels alone, with seed {settings.seed}"
    return {"Trained on": f"{train}, and calibrated on another {valid}. Method: {method}."}


def _mistake(scored: Scored) -> dict[str, object]:
    row = scored.row
    named = {name: row[name] for name in ("slide_id", "label", "likeliest")}
    return named | {"path": str(scored.entry.path.absolute())}
