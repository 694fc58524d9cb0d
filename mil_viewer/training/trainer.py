"""The training loop of PMIL (Yan et al. 2024). Plain attention MIL is its case of one pseudo bag.

It departs from the paper in three ways. A slide's pseudo bags share one forward pass and one step.
The weights that are validated and kept are a running average. And the validation loss is taken
after calibration, since a model that learns from pseudo bags leans one way on whole bags.
"""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from mil_viewer.analysis.reading import bag_logits
from mil_viewer.arrays import Floats, Ints
from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.errors import ModelError
from mil_viewer.explain.shapley import softmax
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import dropout
from mil_viewer.model.device import choose_dtype, limited_blas
from mil_viewer.model.familiarity import standardisation
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.calibration import balancing_weights, fit_scaling
from mil_viewer.training.checkpoint import Checkpoint
from mil_viewer.training.dealer import deal_bags, membership
from mil_viewer.training.metrics import macro_auc
from mil_viewer.training.settings import TrainSettings

LEAST_STEPS = 100
"""A small cohort is passed over several times an epoch, so that patience means the same."""
AVERAGE_DECAY = 0.99
LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Epoch:
    number: int
    round: int
    pseudo_bags: int
    train_loss: float
    valid_loss: float
    valid_auc: float


@dataclass
class _Place:
    stage: int = 0
    epochs_in_stage: int = 0
    stale: int = 0
    round_loss: float = np.inf
    best_loss: float = np.inf
    history: list[dict[str, float]] = field(default_factory=list)


class Trainer:
    def __init__(
        self, train: BagSet, valid: BagSet, settings: TrainSettings, device: torch.device
    ) -> None:
        self._train, self._valid, self._settings, self._device = train, valid, settings, device
        self.sample = train.sample(settings.seed)
        self.spec = AggregatorSpec(feature_width=self.sample.shape[1])
        self._standardisation = standardisation(self.sample)
        self._place = _Place()
        first = self._fresh(round_=0)
        roles = ("learning", "average", "round_best", "best", "dealer")
        self._copies = torch.nn.ModuleDict({role: copy.deepcopy(first) for role in roles})
        self._optimiser = self._new_optimiser()
        self.dealt: list[Ints] = []

    def run(
        self, on_epoch: Callable[[Epoch], None] | None = None, checkpoint: Checkpoint | None = None
    ) -> AttentionMil:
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
        scaling = fit_scaling(self._valid_logits(best), self._valid.labels, with_offsets=True)
        best.head.bias.data += torch.from_numpy(scaling.offsets).float().to(self._device)
        return best

    @property
    def history(self) -> list[Epoch]:
        return [Epoch(**each) for each in self._place.history]  # type: ignore[arg-type]

    def _advance(self) -> None:
        place, settings = self._place, self._settings
        train_loss = self._train_epoch()
        logits = self._valid_logits(self._copy("average"))
        if not np.isfinite(logits).all():
            raise ModelError("Training diverged; try a lower learning rate.")
        loss = fit_scaling(logits, self._valid.labels, with_offsets=True).loss
        auc = macro_auc(self._valid.labels, softmax(logits))
        epoch = Epoch(len(place.history) + 1, *settings.stages[place.stage], train_loss, loss, auc)
        place.history.append(asdict(epoch))
        place.epochs_in_stage += 1
        place.stale = 0 if loss < place.round_loss - LEAST_GAIN else place.stale + 1
        if loss < place.round_loss:
            place.round_loss = loss
            self._assign(self._copy("average"), "round_best")
        if loss < place.best_loss:
            place.best_loss = loss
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

    def _train_epoch(self) -> float:
        # Seeded by the epoch's number, so that a resumed run goes on exactly as it would have.
        rng = np.random.default_rng([self._settings.seed, 1, len(self._place.history)])
        generator = torch.Generator(self._device).manual_seed(int(rng.integers(2**31)))
        bags, weights = self._train, balancing_weights(self._train.labels)
        order = np.concatenate(
            [rng.permutation(len(bags)) for _ in range(0, LEAST_STEPS, len(bags))]
        )
        learning, average = (list(self._copy(r).parameters()) for r in ("learning", "average"))
        total = torch.zeros((), device=self._device)
        for index in order.tolist():
            loss = self._loss(index, generator) * weights[index]
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            with torch.no_grad():
                total += loss
                for kept, current in zip(average, learning, strict=True):
                    kept.lerp_(current, 1 - AVERAGE_DECAY)
        return float(total) / len(order)

    def _loss(self, index: int, generator: torch.Generator) -> torch.Tensor:
        network, device = self._copy("learning"), self._device
        features = torch.from_numpy(self._train[index].features).to(device).float()
        is_fast = choose_dtype(device, "auto") == torch.bfloat16
        with torch.autocast("cpu", torch.bfloat16, enabled=is_fast):
            outputs = network.read(network.embed(features), dropout(self.spec.dropout, generator))
        logits = network.pooled(outputs, membership(self.dealt[index], device))
        label = torch.full((len(logits),), int(self._train.labels[index]), device=device)
        return cross_entropy(logits, label)

    def _valid_logits(self, network: AttentionMil) -> Floats:
        pooled = [bag_logits(network, bag.features) for bag in self._valid]
        return torch.stack(pooled).cpu().double().numpy()

    def _fresh(self, round_: int) -> AttentionMil:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._settings.seed * 1000 + round_)
            network = AttentionMil(self.spec, int(self._train.labels.max()) + 1)
        network.feature_mean, network.feature_scale = self._standardisation
        return network.to(self._device).eval()

    def _new_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self._copy("learning").parameters(),
            self._settings.learning_rate,
            weight_decay=self._settings.weight_decay,
            fused=True,
        )

    def _copy(self, role: str) -> AttentionMil:
        network = self._copies[role]
        assert isinstance(network, AttentionMil)
        return network

    def _assign(self, source: AttentionMil, *roles: str) -> None:
        for role in roles:
            self._copy(role).load_state_dict(source.state_dict())
