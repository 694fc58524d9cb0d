"""A whole training run: table and slides in; a model, its figures and its plots out."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mil_viewer.catalog.methods import METHODS
from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.splits import Split, check_classes
from mil_viewer.cohort.study import Study, left_out_notices
from mil_viewer.cohort.truth import Truth
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import failure_row
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder_sources import embedded_weights
from mil_viewer.model.model import Model
from mil_viewer.store.folders import cache_folder
from mil_viewer.training.fitting import REFITTED_KEY, Fitter
from mil_viewer.training.gathering import UNVERIFIED_NOTICE, Gathered, Report
from mil_viewer.training.order import NEEDS_CONTEXT, Order, check_order, gather
from mil_viewer.training.outputs import figure_table, write_details, write_metrics
from mil_viewer.training.scoring import Scored, score, summarise
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Epoch
from mil_viewer.wording import count

UNSTATED_TISSUE = "Tissue like its training slides"


def run_training(study: Study, order: Order, report: Report) -> tuple[Model, dict[str, Any]]:
    """Features and checkpoints are kept until it succeeds, so the same call resumes it."""
    check_order(study, order)
    work = cache_folder("training") / hashlib.sha256(bytes(order.out.resolve())).hexdigest()[:32]
    trained = fit_and_save(study, order, gather(study, order, work, report), work, report)
    shutil.rmtree(work, ignore_errors=True)
    return trained


def fit_and_save(
    study: Study,
    order: Order,
    gathered: Gathered,
    work: Path,
    report: Report,
    *,
    may_refit: bool = True,
) -> tuple[Model, dict[str, Any]]:
    out, device = order.out, choose_device(order.resources.device)
    if METHODS[order.settings.method].needs_context and not gathered.encoder.context:
        raise FeatureError(NEEDS_CONTEXT.format(order.settings.method))
    truth = Truth(order.truth, study.cohort.entries) if order.truth else None
    split, *folds = (_usable(each, study, gathered) for each in (study.split, *study.folds))
    weights = embedded_weights(gathered.encoder)
    tissue = order.tissue or UNSTATED_TISSUE
    fitter = Fitter(study, gathered, order.settings, device, work, out.stem, tissue, weights)

    def on_epoch(run: str) -> Callable[[Epoch], None]:
        figure = "concordance" if len(study.outputs) == 1 else "AUC"
        said = {"event": "epoch", "run": run, "figure": figure, "deals": order.settings.deals}
        return lambda epoch: report(said | asdict(epoch))

    # With nothing else to be measured on, the model must not learn from the validation slides.
    fit = partial(fitter.fit, may_refit=may_refit and bool(folds or split[Part.TEST]))
    by_fold = [
        score(fit(fold, on_epoch(f"fold {number}")), fold[Part.TEST], gathered, truth)
        for number, fold in enumerate(folds, start=1)
    ]
    model = fit(split, on_epoch("model"))
    held_out = score(model, split[Part.TEST] or split[Part.VALID], gathered, truth)
    counted = [each for fold in by_fold for each in fold] or held_out
    metrics = _metrics(model, by_fold, held_out, has_test=bool(split[Part.TEST]))
    metrics["notices"] += left_out_notices(study.cohort, study.split)
    doubts = {} if gathered.is_verified else {"Encoder": UNVERIFIED_NOTICE}
    metrics["notices"] += doubts.values()
    metrics["failed"] = gathered.failures
    model = model.revised(
        notes=_notes(split, order.settings, REFITTED_KEY in model.card.training) | doubts,
        tables={f"Measured on {metrics['measured_on']}": figure_table(metrics)},
    )
    model.save(out)
    metrics["misclassified"] = [_mistake(each) for each in counted if each.is_wrong]
    write_metrics(out.with_suffix(".metrics.json"), metrics)
    failures = [failure_row(*failure) for failure in gathered.failures.items()]
    write_details(out.with_suffix(".evaluation"), model.card, counted, failures)
    return model, metrics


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


def _notes(split: Split, settings: TrainSettings, is_refitted: bool) -> dict[str, str]:
    train, valid = (count(len(split[part]), "slide") for part in (Part.TRAIN, Part.VALID))
    method = f"{settings.title}, from slide labels alone, with seed {settings.seed}"
    again = ", then trained again on both" if is_refitted else ""
    return {"Trained on": f"{train}, and calibrated on another {valid}{again}. Method: {method}."}


def _mistake(scored: Scored) -> dict[str, object]:
    row = scored.row
    named = {name: row[name] for name in ("slide_id", "label", "likeliest")}
    return named | {"path": str(scored.entry.path.absolute())}
