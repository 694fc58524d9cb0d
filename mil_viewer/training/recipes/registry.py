"""Recipes by name. Pseudo bags are the trainer's own, and others only wrap the aggregator."""

from mil_viewer.training.recipes.base import Recipe
from mil_viewer.training.recipes.clusters import Clusters
from mil_viewer.training.recipes.domain_adversarial import DomainAdversarial
from mil_viewer.training.recipes.mixup import MixUp
from mil_viewer.training.recipes.proxy_labels import AttentionLabels, ScoreLabels
from mil_viewer.training.recipes.sampling import Sampling
from mil_viewer.training.recipes.virtual_bags import VirtualBags

STEP_RECIPES: dict[str, type[Recipe]] = {
    "clusters": Clusters,
    "sampling": Sampling,
    "voting": Sampling,
    "mixup": MixUp,
    "virtual-bags": VirtualBags,
    "score-labels": ScoreLabels,
    "attention-labels": AttentionLabels,
    "domain-adversarial": DomainAdversarial,
}
"""In the order in which they act."""
