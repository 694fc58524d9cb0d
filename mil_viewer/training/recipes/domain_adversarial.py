"""A domain-adversarial head (Hashimoto et al. 2020), so that embeddings forget their source.

A domain is a site where the table gives several, and otherwise a patient, as in the paper. It acts
on the aggregator's embedding, since the encoder is frozen, and with a constant weight.
"""

import numpy as np
from torch import Tensor, nn

from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.recipes.base import Pass, Recipe
from mil_viewer.training.settings import TrainSettings

REVERSAL, HIDDEN_WIDTH = 0.1, 128


def reversed_gradient(values: Tensor, weight: float) -> Tensor:
    return (1 + weight) * values.detach() - weight * values


class DomainAdversarial(Recipe):
    def __init__(self, bags: BagSet, settings: TrainSettings, network: Aggregator) -> None:
        super().__init__(bags, settings, network)
        width = network.embed(network.feature_mean[None]).shape[-1]
        self.critic = nn.Sequential(
            nn.Linear(width, HIDDEN_WIDTH),
            nn.ReLU(),
            nn.Linear(HIDDEN_WIDTH, bags.domains.max() + 1),
        )

    def loss(self, done: Pass, rng: np.random.Generator) -> Tensor | float:
        guesses = self.critic(reversed_gradient(done.embedded.float(), REVERSAL)).float()
        losses: Tensor = -guesses.log_softmax(-1)[:, self.bags.domains[done.sample.index]]
        if done.outputs.attention_logits is None:
            return losses.mean()
        attention = done.attention_logits.detach()  # What decides the slide is left alone.
        return (losses * (1 - (attention - attention.max()).exp())).mean()
