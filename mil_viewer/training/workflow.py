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
from mil_viewer.catalog.methods import METHODS, check_choices
from mil_viewer.catalog.published import ENCODERS, short_name
from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.splits import Split, check_classes
from mil_viewer.cohort.study import Source, Study, left_out_notices
from mil_viewer.cohort.truth import Truth
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import PREDICTIONS, failure_row
from mil_viewer.explain.verdict import count
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder_sources import embedded_weights, feature_width, is_on_this_machine
from mil_viewer.model.encoding import Encoding
from mil_viewer.model.model import Model
from mil_viewer.store.folders import cache_folder, make_folder
from mil_viewer.store.inputs import refuse_inputs
from mil_viewer.training.adaptation import adapt_encoder
from mil_viewer.training.fitting import Fitter
from mil_viewer.training.gathering import UNVERIFIED_NOTICE, Gathered, Report, Resources
from mil_viewer.training.outputs import figure_table, write_details, write_metrics
from mil_viewer.training.scoring import Scored, class_indices, score, summarise
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Epoch

_NEEDS_CONTEXT = "{} needs features at two scales, which --context gives."
UNSTATED_TISSUE = "Tissue like its training slides"


@dataclass(frozen=True)
class Order:
    """What is asked of a run, beyond its study."""

    source: Source
    out: Path
    settings: TrainSettings
    resources: Resources
    encoding: Encoding
    tissue: str | None = None
    truth: Path | None = None


def run_training(study: Study, order: Order, report: Report) -> tuple[Model, dict[str, Any]]:
    """Features and checkpoints are kept until it succeeds, so the same call resumes it."""
    check_order(study, order)
    work = cache_folder("training") / hashlib.sha256(bytes(order.out.resolve())).hexdigest()[:32]
    trained = fit_and_save(study, order, gather(study, order, work, report), work, report)
    shutil.rmtree(work, ignore_errors=True)
    return trained


def check_order(study: Study, order: Order) -> None:
    """Refuse now what would otherwise fail after hours of encoding."""
    out, settings, asked = order.out, order.settings, order.encoding
    check_choices(settings.method, settings.recipes, len(study.outputs), bool(study.negative_class))
    changes_pixels = settings.adapt or asked.macenko or asked.stain_reference or asked.overlap
    problems = {
        "Adaptation, stain normalisation and overlap act on slides, not on feature files.": (
            order.source.features and changes_pixels
        ),
        "An encoder adapted to all folds' slides would flatter them, so leave out --folds.": (
            settings.adapt and study.folds
        ),
        "Without class labels, an encoder can be adapted only by simclr.": (
            settings.adapt not in (None, "simclr") and len(study.outputs) == 1
        ),
        _NEEDS_CONTEXT.format(settings.method): (
            METHODS[settings.method].needs_context and order.source.slides and not asked.context
        ),
    }
    if problem := next((text for text, holds in problems.items() if holds), None):
        raise MilViewerError(problem)
    choose_device(order.resources.device)
    make_folder(out.parent)
    check_model_destination(out, Path(asked.encoder) if asked.encoder else None)
    outputs = out.with_suffix(".metrics.json"), out.with_suffix(".evaluation") / PREDICTIONS
    refuse_inputs(outputs, (order.source.table, order.source.split_file, order.truth))
    if order.truth:
        Truth(order.truth, study.cohort.entries)


def fit_and_save(
    study: Study, order: Order, gathered: Gathered, work: Path, report: Report
) -> tuple[Model, dict[str, Any]]:
    out, device = order.out, choose_device(order.resources.device)
    if METHODS[order.settings.method].needs_context and not gathered.encoder.context:
        raise FeatureError(_NEEDS_CONTEXT.format(order.settings.method))
    truth = Truth(order.truth, study.cohort.entries) if order.truth else None
    split, *folds = (_usable(each, study, gathered) for each in (study.split, *study.folds))
    weights = embedded_weights(gathered.encoder)
    tissue = order.tissue or UNSTATED_TISSUE
    fitter = Fitter(study, gathered, order.settings, device, work, out.stem, tissue, weights)

    def on_epoch(run: str) -> Callable[[Epoch], None]:
        figure = "concordance" if len(study.outputs) == 1 else "AUC"
        return lambda epoch: report(
            {"event": "epoch", "run": run, "figure": figure, **asdict(epoch)}
        )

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
    return model, metrics


def gather(study: Study, order: Order, work: Path, report: Report) -> Gathered:
    entries, asked = [entry for part in Part for entry in study.split[part]], order.encoding
    if order.source.slides:
        report({"event": "note", "text": "Loading the encoder, and downloading it if need be"})
        recipe, on, train = asked.recipe(), order.resources, study.split[Part.TRAIN]
        if order.settings.adapt:
            labels = class_indices(study.outputs, train)
            recipe = adapt_encoder(recipe, train, labels, order.settings, on, work, report)
        task = Extract(recipe, (work / recipe.digest()[:16]).absolute(), on.precision, on.device)
        gathered = Gathered(recipe.encoder, recipe.patch_um)
        gathered.encode(entries, task, on, report)
        return gathered
    name = short_name(asked.encoder or UNKNOWN_ENCODER)
    gathered = Gathered(EncoderSpec(name=name), asked.patch_um)
    if name in ENCODERS:
        gathered.width = ENCODERS[name].width * (2 if asked.context else 1)
    elif asked.encoder and is_on_this_machine(name):
        gathered.encoder = asked.recipe().encoder
        gathered.width = feature_width(gathered.encoder)
    gathered.take_files(entries, report)
    encoder = gathered.encoder
    if asked.patch_px not in (None, encoder.input_px):
        if not encoder.is_only_named:
            raise FeatureError(f"The features were made at {encoder.input_px} px, not as asked.")
        gathered.encoder = EncoderSpec(name=encoder.name, input_px=asked.patch_px)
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
    for name in metrics["intervals_95"]:
        defined = [fold[name] for fold in folds if fold[name] is not None]
        metrics[name] = float(np.mean(defined)) if defined else None
    measured_on = f"{count(metrics['slides'], 'slide')}, in {len(folds)} folds"
    extra = {"test": own} if has_test else {}
    return metrics | extra | {"folds": folds, "measured_on": measured_on, "notices": []}


def _notes(split: Split, settings: TrainSettings) -> dict[str, str]:
    train, valid = (count(len(split[part]), "slide") for part in (Part.TRAIN, Part.VALID))
    method = f"{settings.title}, from slide labels alone, with seed {settings.seed}"
    return {"Trained on": f"{train}, and calibrated on another {valid}. Method: {method}."}


def _mistake(scored: Scored) -> dict[str, object]:
    row = scored.row
    named = {name: row[name] for name in ("slide_id", "label", "likeliest")}
    return named | {"path": str(scored.entry.path.absolute())}
