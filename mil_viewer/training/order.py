"""What is asked of a training run: checking it, and getting the features for it."""

from dataclasses import dataclass
from pathlib import Path

from mil_viewer.analysis.tasks import Extract
from mil_viewer.catalog.encoder_spec import UNKNOWN_ENCODER, EncoderSpec
from mil_viewer.catalog.library import check_model_destination
from mil_viewer.catalog.methods import METHODS, check_choices
from mil_viewer.catalog.published import ENCODERS, short_name
from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.study import Source, Study
from mil_viewer.cohort.truth import Truth
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.tables import PREDICTIONS
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder_sources import feature_width, is_on_this_machine
from mil_viewer.model.encoding import Encoding
from mil_viewer.store.folders import make_folder
from mil_viewer.store.inputs import refuse_inputs
from mil_viewer.training.adaptation import adapt_encoder
from mil_viewer.training.gathering import Gathered, Report, Resources
from mil_viewer.training.scoring import class_indices
from mil_viewer.training.settings import TrainSettings

NEEDS_CONTEXT = "{} needs features at two scales, which --context gives."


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
        NEEDS_CONTEXT.format(settings.method): (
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
