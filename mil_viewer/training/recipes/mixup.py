"""Multilinear MixUp within a slide (Gadermayr et al. 2023): a weight for each feature.

Only half of the patches are mixed, so that a small lesion is still seen as it is.
"""

from dataclasses import replace

import numpy as np
import torch

from mil_viewer.training.recipes.base import Recipe, Sample


class MixUp(Recipe):
    def draw(self, sample: Sample, rng: np.random.Generator) -> Sample:
        count, width = sample.features.shape
        weights = rng.random((count, width), np.float32) * (rng.random((count, 1)) < 0.5)
        others = sample.features[torch.from_numpy(rng.permutation(count))]
        return replace(
            sample, features=sample.features.lerp(others, torch.from_numpy(weights).to(others))
        )
