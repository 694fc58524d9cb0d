"""The choices that shape a training run."""

from typing import Literal

from pydantic import ConfigDict, Field

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.catalog.encoder_spec import Record
from mil_viewer.catalog.methods import METHODS, PMIL
from mil_viewer.explain.pseudo_bags import Importance

Adaptation = Literal["simclr", "end-to-end", "alternating"]
WRAPPING_ORDER = ("confounders", "coarse-fine", "voting")


class TrainSettings(Record):
    model_config = ConfigDict(extra="forbid")

    method: str = PMIL
    recipes: tuple[str, ...] = ()
    seed: int = Field(default=0, ge=0, lt=2**31)
    importance: Importance = "shapley"
    max_pseudo_bags: int = Field(default=10, ge=1)
    mu: int = Field(default=10, ge=1)
    tau: int = Field(default=3, ge=1)
    progressive: bool = True
    rounds: int = Field(default=2, ge=1)
    sample_size: int = Field(default=128, ge=1)
    adapt: Adaptation | None = None
    adapt_steps: int = Field(default=500, ge=1)
    learning_rate: float | None = Field(default=None, gt=0)
    """None for the method's own."""
    weight_decay: float = Field(default=1.0, ge=0)
    """AdamW multiplies it by the learning rate, so a step shrinks the weights by 1 in 10,000."""
    patience: int = Field(default=3, ge=1)
    """Epochs without a better validation loss that make a plateau."""
    max_epochs: int = Field(default=50, ge=1)
    """For each number of pseudo bags."""

    @property
    def title(self) -> str:
        return "+".join((self.method, *self.recipes))

    @property
    def deals(self) -> bool:
        return self.method == PMIL or "pseudo-bags" in self.recipes

    @property
    def stages(self) -> list[tuple[int, int]]:
        """Return the round and the number of pseudo bags of each stage, in order."""
        if not self.deals:
            return [(0, 1)]
        most = self.max_pseudo_bags
        rising = [(0, bags) for bags in range(1, most, 2)] if self.progressive else []
        return rising + [(round_, most) for round_ in range(self.rounds)]

    def aggregator(self, feature_width: int, has_negative: bool) -> AggregatorSpec:
        wrappers = tuple(name for name in WRAPPING_ORDER if name in self.recipes)
        return AggregatorSpec(
            name="abmil" if self.method in (PMIL, "abmil-plain") else self.method,
            feature_width=feature_width,
            hidden_width=METHODS[self.method].hidden_width,
            gated=self.method != "abmil-plain",
            wrappers=wrappers,
            options={
                "sample_size": self.sample_size,
                "negative": has_negative,
                "both_streams": True,
            },
        )
