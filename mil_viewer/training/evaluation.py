"""Measure a model on labelled slides."""

from pathlib import Path
from typing import Any, Literal

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.library import find_model
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.matching import Cohort, Entry
from mil_viewer.cohort.study import Source, left_out_notices
from mil_viewer.cohort.table import TableError
from mil_viewer.cohort.truth import Truth
from mil_viewer.explain import tables
from mil_viewer.model.model import load_model
from mil_viewer.store.inputs import refuse_inputs
from mil_viewer.store.scratch import scratch_folder
from mil_viewer.training.gathering import UNVERIFIED_NOTICE, Report, Resources, gather_for
from mil_viewer.training.outputs import write_details, write_metrics
from mil_viewer.training.scoring import class_indices, score, summarise
from mil_viewer.wording import count

Which = Literal["auto", "all", "train", "valid", "test"]
SEEN_KEY = "slide_fingerprints"


def evaluate_model(
    name_or_path: str,
    source: Source,
    out: Path,
    which: Which,
    truth_path: Path | None,
    resources: Resources,
    report: Report,
) -> dict[str, Any]:
    outputs = out / tables.PREDICTIONS, out / "metrics.json"
    refuse_inputs(outputs, (source.table, source.split_file, truth_path))
    model, cohort = load_model(name_or_path, device=resources.device), source.match()
    entries, kind = _chosen(cohort, which)
    class_indices(model.card.classes, entries)
    truth = Truth(truth_path, entries) if truth_path else None
    out.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        path, folder = find_model(name_or_path), source.slides and scratch
        gathered = gather_for(model.card, path, entries, folder, resources, report)
        scored = score(model, gathered.usable(entries), gathered, truth)
    known = seen_fingerprints(model.card)
    seen = {name for name, kept in gathered.files.items() if kept.fingerprint in known}
    unseen = [each for each in scored if each.entry.slide_id not in seen]
    counted, notices = unseen or scored, left_out_notices(cohort)
    notices += [] if gathered.is_verified else [UNVERIFIED_NOTICE]
    if seen:
        fate = "the figures leave those out" if unseen else "these figures flatter it"
        notices.append(f"The model was trained on {len(seen):,} of these slides, so {fate}.")
    metrics = summarise(counted, model.card) | {
        "measured_on": count(len(counted), kind),
        "trained_on": len(seen),
        "failed": gathered.failures,
        "notices": notices,
    }
    others = [each.row for each in scored if unseen and each.entry.slide_id in seen]
    others += [tables.failure_row(*failure) for failure in gathered.failures.items()]
    write_details(out, model.card, counted, others)
    write_metrics(out / "metrics.json", metrics)
    return metrics


def _chosen(cohort: Cohort, which: Which) -> tuple[list[Entry], str]:
    if which == "auto":
        which = "test" if any(entry.part is Part.TEST for entry in cohort.entries) else "all"
    if which == "all":
        return cohort.entries, "slide"
    if not (entries := [entry for entry in cohort.entries if entry.part == which]):
        raise TableError(f"{cohort.table.name} puts none of the matched slides in “{which}”.")
    return entries, f"{which} slide"


def seen_fingerprints(card: ModelCard) -> set[str]:
    stored = card.training.get(SEEN_KEY)
    return {str(each) for each in stored} if isinstance(stored, list) else set()
