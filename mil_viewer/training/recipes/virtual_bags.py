"""Virtual bags (Li et al. 2021): one slide's key patches among another's ordinary ones.

A bag is made at each step from two slides of one class, rather than from lists of all slides'.
"""

import math

import numpy as np
import torch
from torch import Tensor

from mil_viewer.training.recipes.base import Pass, Recipe, attention_for

KEY_SHARE, ORDINARY_SHARE, WEIGHT = 0.1, 0.8, 0.5


class VirtualBags(Recipe):
    def loss(self, done: Pass, rng: np.random.Generator) -> Tensor | float:
        network, label = done.network, done.lesson.label
        partner = self.bags[int(rng.choice(np.flatnonzero(self.bags.labels == label)))]
        other = network.embed(torch.from_numpy(partner.features).to(done.sample.features))
        with torch.no_grad():
            others_attention = attention_for(network.pool(other), label)
        key = done.attention_logits.topk(math.ceil(KEY_SHARE * len(done.embedded))).indices
        ordinary = others_attention.argsort()[: int(ORDINARY_SHARE * len(other))]
        virtual = torch.cat([done.embedded[key], other[ordinary]])
        shuffled = virtual[torch.from_numpy(rng.permutation(len(virtual)))]
        return WEIGHT * done.lesson.loss(network.pool(shuffled, done.lesson.drop).logits)
