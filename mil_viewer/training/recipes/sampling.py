"""Random patch sampling, as most of the methods in Gadermayr and Tschuchnig's review train."""

import numpy as np
import torch

from mil_viewer.training.recipes.base import Recipe, Sample


class Sampling(Recipe):
    def draw(self, sample: Sample, rng: np.random.Generator) -> Sample:
        chosen = rng.permutation(len(sample.features))[: self.settings.sample_size]
        return sample.only(torch.from_numpy(chosen))
