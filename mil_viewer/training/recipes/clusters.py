"""Cluster-to-Conquer (Sharma et al. 2021): patches from every cluster, attended to evenly in it.

The encoder is frozen, so each slide is clustered once. There is no loss on single patches.
"""

import math

import numpy as np
import torch
from torch import Tensor

from mil_viewer.model.aggregators.base import Aggregator, evenly
from mil_viewer.model.clustering import k_means, nearest
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.recipes.base import Pass, Recipe, Sample
from mil_viewer.training.settings import TrainSettings

CLUSTERS, KL_WEIGHT, MOST_CLUSTERED = 8, 0.1, 2000


def uneven_attention(attention_logits: Tensor, clusters: Tensor) -> Tensor:
    """Return the mean over clusters of the divergence of their attention from an even share."""
    parts = (attention_logits[clusters == each].log_softmax(0) for each in torch.unique(clusters))
    return torch.stack([-each.mean() - math.log(len(each)) for each in parts]).mean()


class Clusters(Recipe):
    def __init__(self, bags: BagSet, settings: TrainSettings, network: Aggregator) -> None:
        super().__init__(bags, settings, network)
        slides = (torch.from_numpy(bag.features).float() for bag in bags)
        self._clusters = [nearest(s, k_means(evenly(s, MOST_CLUSTERED), CLUSTERS)) for s in slides]

    def draw(self, sample: Sample, rng: np.random.Generator) -> Sample:
        order = torch.from_numpy(rng.permutation(len(sample.patches)))
        clusters = self._clusters[sample.index][sample.patches.cpu()][order]
        each = max(self.settings.sample_size // CLUSTERS, 1)
        return sample.only(torch.cat([order[clusters == n][:each] for n in range(CLUSTERS)]))

    def loss(self, done: Pass, rng: np.random.Generator) -> Tensor | float:
        clusters = self._clusters[done.sample.index].to(done.embedded.device)[done.sample.patches]
        return KL_WEIGHT * uneven_attention(done.attention_logits, clusters)
