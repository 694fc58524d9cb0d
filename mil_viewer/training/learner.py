"""One step of learning, for any aggregator under any recipes."""

import numpy as np
import torch
from torch import Tensor, nn

from mil_viewer.arrays import Ints
from mil_viewer.model.aggregators.base import Aggregator, BagOutputs, Drop, Lesson, Patchwise
from mil_viewer.model.device import choose_dtype
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.objectives import Objective
from mil_viewer.training.recipes.base import Pass, Sample
from mil_viewer.training.recipes.registry import STEP_RECIPES
from mil_viewer.training.settings import TrainSettings


class Learner(nn.Module):
    """The network that learns, with any weights that its recipes have."""

    def __init__(
        self, network: Aggregator, bags: BagSet, objective: Objective, settings: TrainSettings
    ) -> None:
        super().__init__()
        self.network, self._bags, self._objective = network, bags, objective
        kinds = dict.fromkeys(
            kind for name, kind in STEP_RECIPES.items() if name in settings.recipes
        )
        self._recipes = [kind(bags, settings, network) for kind in kinds]
        self.recipes = nn.ModuleList(self._recipes)

    def loss(
        self, slides: list[int], dealt: list[Ints], drop: Drop, rng: np.random.Generator
    ) -> Tensor:
        """`dealt` gives each patch's pseudo bag, for every slide."""
        is_fast = choose_dtype(self.network.feature_mean.device, "auto") == torch.bfloat16
        with torch.autocast("cpu", torch.bfloat16, enabled=is_fast):
            passes = [self._pass(index, dealt[index], drop, rng) for index in slides]
        loss = self._objective.loss(slides, [logits for logits, _ in passes])
        return (loss + sum(further for _, further in passes)) * self._objective.weight(slides[0])

    def _pass(
        self, index: int, dealt: Ints, drop: Drop, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor | float]:
        """Return the logits of each pseudo bag, and the losses that are added to theirs."""
        network, device = self.network, self.network.feature_mean.device
        features = torch.from_numpy(self._bags[index].features).to(device).float()
        sample = Sample(index, features, torch.arange(len(features), device=device))
        for recipe in self._recipes:
            sample = recipe.draw(sample, rng)
        embedded, members = network.embed(sample.features), None
        if dealt.any():
            bags = torch.from_numpy(dealt).to(device)[sample.patches]
            members = bags == torch.unique(bags)[:, None]
        logits, outputs = _pooled(network, embedded, members, drop)
        lesson = Lesson(int(self._bags.labels[index]), drop)
        done = Pass(network, sample, embedded, outputs, lesson)
        further = sum(recipe.loss(done, rng) for recipe in self._recipes)
        return logits, further + network.own_loss(embedded, outputs, lesson)


def _pooled(
    network: Aggregator, embedded: Tensor, members: Tensor | None, drop: Drop
) -> tuple[Tensor, BagOutputs]:
    if members is None:
        outputs = network.pool(embedded, drop)
        return outputs.logits[None], outputs
    if isinstance(network, Patchwise):  # Its pseudo bags share one forward pass.
        patches = network.read(embedded, drop)
        logits = network.pooled(patches, members)
        return logits, BagOutputs(logits.mean(0), patches.attention_logits)
    parts = [network.pool(embedded[chosen], drop) for chosen in members]
    logits = torch.stack([part.logits for part in parts])
    attention = [part.attention_logits for part in parts if part.attention_logits is not None]
    in_order = members.nonzero()[:, 1].argsort()
    return logits, BagOutputs(logits.mean(0), torch.cat(attention)[in_order] if attention else None)
