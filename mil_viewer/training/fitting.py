"""From one split of a study to a calibrated model."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mil_viewer.catalog.card import RISK, ModelCard
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.matching import Entry
from mil_viewer.cohort.splits import Split
from mil_viewer.cohort.study import Study
from mil_viewer.model.familiarity import Familiarity
from mil_viewer.model.model import Model
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.calibration import calibrate
from mil_viewer.training.checkpoint import Checkpoint
from mil_viewer.training.evaluation import SEEN_KEY
from mil_viewer.training.gathering import Gathered
from mil_viewer.training.scoring import class_indices
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Epoch, Trainer

REFITTED_KEY = "refitted"


@dataclass(frozen=True)
class Fitter:
    """What every fold of a run shares."""

    study: Study
    gathered: Gathered
    settings: TrainSettings
    device: torch.device
    work: Path
    name: str
    tissue: str
    encoder_weights: Mapping[str, Tensor]

    def fit(self, split: Split, on_epoch: Callable[[Epoch], None], *, may_refit: bool) -> Model:
        train, valid = self._bags(split[Part.TRAIN]), self._bags(split[Part.VALID])
        trainer = self._trainer(train, valid)
        aggregator = trainer.run(on_epoch, Checkpoint(self.work / self._run_key(split)))
        familiarity = Familiarity(trainer.spec.feature_width)
        familiarity.fit(trainer.sample)
        encoder = self.gathered.encoder
        # A model's file goes to other people, and a folder's path may name its user.
        source = "" if encoder.embedded else encoder.source
        card = ModelCard(
            name=self.name,
            tissue=self.tissue,
            task="risk" if self.study.outputs == (RISK,) else "softmax",
            classes=self.study.outputs,
            negative_class=self.study.negative_class,
            patch_um=self.gathered.patch_um,
            overlap=self.gathered.overlap,
            encoder=encoder.model_copy(update={"source": source}),
            aggregator=trainer.spec,
            training=self._record(split, trainer),
        )
        model = Model(card, aggregator, familiarity, self.encoder_weights, self.device)
        model = model.revised(calibration=calibrate(model, valid, valid.labels, times=valid.times))
        is_set_aside = any(entry.part is Part.VALID for entry in split[Part.VALID])
        if not may_refit or is_set_aside or not trainer.only_stops_by_validation:
            return model
        best = trainer.best_epoch
        del trainer, train  # Each set of bags keeps its own in memory.
        # A small cohort cannot spare slides. The calibration stays that of the run without them.
        again = self._trainer(self._bags(split[Part.TRAIN] + split[Part.VALID]), valid)
        if (refitted := again.repeat(best)) is None:
            return model
        model = Model(model.card, refitted, familiarity, self.encoder_weights, self.device)
        return model.revised(training=card.training | {REFITTED_KEY: True})

    def _trainer(self, train: BagSet, valid: BagSet) -> Trainer:
        return Trainer(
            train,
            valid,
            self.settings,
            self.device,
            is_survival=self.study.outputs == (RISK,),
            has_negative=bool(self.study.negative_class),
        )

    def _bags(self, entries: list[Entry]) -> BagSet:
        paths = [self.gathered.files[entry.slide_id].path for entry in entries]
        return BagSet(paths, class_indices(self.study.outputs, entries), entries)

    def _run_key(self, split: Split) -> str:
        """A checkpoint is resumed only by a run with the very same slides, labels and settings."""
        files = self.gathered.files
        slides = [
            [(files[e.slide_id].digest, e.label, e.time, e.site) for e in split[part]]
            for part in Part
        ]
        described = repr((slides, self.study.classes, self.settings.digest()))
        return f"{hashlib.sha256(described.encode()).hexdigest()[:32]}.checkpoint"

    def _record(self, split: Split, trainer: Trainer) -> dict[str, Any]:
        """It names no slide and no patient."""
        seen = split[Part.TRAIN] + split[Part.VALID]
        return {
            "settings": self.settings.model_dump(mode="json"),
            "slides": {part.value: dict(Counter(e.label for e in split[part])) for part in Part},
            "patients": {part.value: len({e.patient for e in split[part]}) for part in Part},
            "epochs": len(trainer.history),
            "best_epoch": asdict(trainer.best_epoch),
            SEEN_KEY: sorted(self.gathered.files[entry.slide_id].fingerprint for entry in seen),
        }
