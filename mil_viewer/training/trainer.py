"""The one training loop: PMIL's (Yan et al. 2024), with one stage where there are no pseudo bags.

It departs from PMIL in three ways. A slide's pseudo bags share one step. The weights that are
validated and kept are a running average. And the validation loss is taken after calibration.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

import numpy as np
import torch

from mil_viewer.analysis.reading import bag_logits
from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.methods import METHODS
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.base import Aggregator, dropout
from mil_viewer.model.aggregators.registry import build_aggregator
from mil_viewer.model.device import limited_blas
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.checkpoint import Checkpoint
from mil_viewer.training.dealer import deal_bags
from mil_viewer.training.learner import Learner
from mil_viewer.training.objectives import Classes, Objective, Ranking
from mil_viewer.training.settings import TrainSettings

AVERAGE_DECAY = 0.99
LEAST_GAIN = 1e-3
FEW_SLIDES, LEAST_EPOCHS = 30, 8
"""So few validation slides are too noisy to choose an early epoch, or to move the boundary."""


@dataclass(frozen=True)
class Epoch:
    number: int
    round: int
    pseudo_bags: int
    train_loss: float
    valid_loss: float
    valid_auc: float
    """For survival, the concordance."""


@dataclass
class _Place:
    stage: int = 0
    epochs_in_stage: int = 0
    stale: int = 0
    round_loss: float = np.inf
    best_loss: float = np.inf
    best_epoch: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


class Trainer:
    def __init__(
        self,
        train: BagSet,
        valid: BagSet,
        settings: TrainSettings,
        device: torch.device,
        *,
        is_survival: bool = False,
        has_negative: bool = True,
    ) -> None:
        self._train, self._valid, self._settings, self._device = train, valid, settings, device
        self._objective: Objective = Ranking(train) if is_survival else Classes(train)
        self._classes = 1 if is_survival else int(train.labels.max()) + 1
        self.sample, self._means = train.sample(settings.seed), train.means()
        self.spec = settings.aggregator(self.sample.shape[1], has_negative)
        self._is_scant = len(valid) < FEW_SLIDES and not settings.deals
        self._place = _Place()
        first = self._fresh(round_=0)
        roles = ("average", "round_best", "best", "dealer")
        self._copies = torch.nn.ModuleDict({role: copy.deepcopy(first) for role in roles})
        with _seeded(settings.seed):
            self._learner = Learner(first, train, self._objective, settings).to(device)
        self._copies["learning"] = self._learner
        self._optimiser = self._new_optimiser()
        self.dealt: list[Ints] = []

    def run(
        self, on_epoch: Callable[[Epoch], None] | None = None, checkpoint: Checkpoint | None = None
    ) -> Aggregator:
        """Return the best aggregator, with its head shifted to be unbiased on validation."""
        if checkpoint and (saved := checkpoint.restore(self._copies, self._optimiser)):
            self._place = _Place(**saved)
        report = on_epoch or (lambda _: None)
        for epoch in self.history:
            report(epoch)
        with limited_blas(1):
            while self._place.stage < len(self._settings.stages):
                self._deal()
                stage = self._place.stage
                while self._place.stage == stage:
                    self._advance()
                    if checkpoint:
                        checkpoint.save(self._copies, self._optimiser, asdict(self._place))
                    report(self.history[-1])
        best = copy.deepcopy(self._copy("best"))
        if not self.only_stops_by_validation:
            offsets = self._objective.validate(self._valid, self._valid_logits(best)).offsets
            best.shift(torch.from_numpy(offsets).float().to(self._device))
        return best

    def repeat(self, best: Epoch) -> Aggregator | None:
        """Train for as long as another run took to its best. Return None if this one does worse."""
        with limited_blas(1):
            self._deal()
            for done in range(best.number):
                self._train_epoch(done)
        network = copy.deepcopy(self._copy("average"))
        logits = self._valid_logits(network)
        if not np.isfinite(logits).all():
            return None
        _, auc, _ = self._objective.validate(self._valid, logits)
        return network if auc >= best.valid_auc else None

    @property
    def only_stops_by_validation(self) -> bool:
        # A risk has no zero of its own, and a recipe may make a network lean one way.
        return self._is_scant and self._classes > 1 and not self._settings.recipes

    @property
    def history(self) -> list[Epoch]:
        return [Epoch(**each) for each in self._place.history]  # type: ignore[arg-type]

    @property
    def best_epoch(self) -> Epoch:
        return self.history[self._place.best_epoch - 1]

    def _advance(self) -> None:
        place, settings = self._place, self._settings
        train_loss = self._train_epoch(len(place.history))
        logits = self._valid_logits(self._copy("average"))
        if not np.isfinite(logits).all():
            raise ModelError("Training diverged; try a lower learning rate.")
        loss, auc, _ = self._objective.validate(self._valid, logits)
        epoch = Epoch(len(place.history) + 1, *settings.stages[place.stage], train_loss, loss, auc)
        place.history.append(asdict(epoch))
        place.epochs_in_stage += 1
        if self._is_scant and epoch.number <= LEAST_EPOCHS:
            place.round_loss = place.best_loss = np.inf
        place.stale = 0 if loss < place.round_loss - LEAST_GAIN else place.stale + 1
        if loss < place.round_loss:
            place.round_loss = loss
            self._assign(self._copy("average"), "round_best")
        if loss < place.best_loss:
            place.best_loss, place.best_epoch = loss, epoch.number
            self._assign(self._copy("average"), "best")
        if place.stale >= settings.patience or place.epochs_in_stage >= settings.max_epochs:
            self._next_stage()

    def _next_stage(self) -> None:
        place, stages = self._place, self._settings.stages
        place.stage, place.epochs_in_stage, place.stale = place.stage + 1, 0, 0
        if place.stage == len(stages):
            return
        start = self._copy("round_best")
        self._assign(start, "dealer")
        if (round_ := stages[place.stage][0]) != stages[place.stage - 1][0]:
            start, place.round_loss = self._fresh(round_), np.inf
        self._assign(start, "learning", "average")
        self._optimiser = self._new_optimiser()

    def _deal(self) -> None:
        stage, settings = self._place.stage, self._settings
        dealer = self._copy("dealer") if stage else None
        rng = np.random.default_rng([settings.seed, 0, stage])
        self.dealt = deal_bags(self._train, settings.stages[stage][1], dealer, settings, rng)

    def _train_epoch(self, done: int) -> float:
        # Seeded by the epoch's number, so that a resumed run goes on exactly as it would have.
        rng = np.random.default_rng([self._settings.seed, 1, done])
        generator = torch.Generator(self._device).manual_seed(int(rng.integers(2**31)))
        drop, steps = dropout(self.spec.dropout, generator), self._objective.steps(rng).tolist()
        learning, average = (list(self._copy(r).parameters()) for r in ("learning", "average"))
        total = torch.zeros((), device=self._device)
        for slides in steps:
            loss = self._learner.loss(slides, self.dealt, drop, rng)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            self._optimiser.step()
            with torch.no_grad():
                total += loss
                torch._foreach_lerp_(tuple(average), tuple(learning), 1 - AVERAGE_DECAY)
        return float(total) / len(steps)

    def _valid_logits(self, network: Aggregator) -> Floats:
        pooled = [bag_logits(network, bag.features) for bag in self._valid]
        return torch.stack(pooled).cpu().double().numpy()

    def _fresh(self, round_: int) -> Aggregator:
        with _seeded(self._settings.seed * 1000 + round_):
            network = build_aggregator(self.spec, self._classes)
        network.prepare(self.sample, self._means)
        return network.to(self._device).eval()

    def _new_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self._learner.parameters(),
            self._settings.learning_rate or METHODS[self._settings.method].learning_rate,
            weight_decay=self._settings.weight_decay,
            fused=True,
        )

    def _copy(self, role: str) -> Aggregator:
        network = self._learner.network if role == "learning" else self._copies[role]
        assert isinstance(network, Aggregator)
        return network

    def _assign(self, source: Aggregator, *roles: str) -> None:
        for role in roles:
            self._copy(role).load_state_dict(source.state_dict())


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
