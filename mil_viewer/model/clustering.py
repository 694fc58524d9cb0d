"""k-means, for the methods that group patches or slides."""

import warnings

import torch
from torch import Tensor

ROUNDS = 20


def k_means(points: Tensor, count: int) -> Tensor:
    """Return `count` centres, of which some repeat if there are too few points. It is seeded."""
    from sklearn.cluster import KMeans  # Slow to import, and needed only in training.

    clustering = KMeans(min(count, len(points)), n_init=1, max_iter=ROUNDS, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # That some points coincide.
        centres = torch.from_numpy(clustering.fit(points.cpu().numpy()).cluster_centers_)
    return centres[torch.arange(count) % len(centres)].to(points)


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return torch.cdist(points.float(), centres).argmin(-1)
