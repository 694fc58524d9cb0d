"""Labelled bags that stay on disk, but for as many as a fixed amount of memory holds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.arrays import Floats, Ints
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.labels import label_key
from mil_viewer.cohort.matching import Entry

KEPT_BYTES = 1 << 30
SAMPLE_PATCHES = 40_000


class BagSet:
    def __init__(
        self, paths: Sequence[Path], labels: Sequence[int], entries: Sequence[Entry] = ()
    ) -> None:
        """For survival, a label says whether the event was seen."""
        self.paths = paths
        self.labels: Ints = np.array(labels)
        self.times: Floats = np.array([entry.time or 0 for entry in entries])
        sites = [label_key(entry.site) for entry in entries]
        domains = sites if len(set(sites)) > 1 else [entry.patient for entry in entries]
        self.domains: Ints = np.unique(domains or range(len(paths)), return_inverse=True)[1]
        self._kept: dict[int, Bag] = {}
        self._free_bytes = KEPT_BYTES

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Bag:
        """The first to fit stay: in shuffled passes, evicting would gain nothing."""
        bag = self._kept.get(index) or read_stored(self.paths[index]).bag()
        if index not in self._kept and bag.features.nbytes <= self._free_bytes:
            self._kept[index] = bag
            self._free_bytes -= bag.features.nbytes
        return bag

    def __iter__(self) -> Iterator[Bag]:
        return (self[index] for index in range(len(self)))

    def only(self, chosen: Ints) -> "BagSet":
        return BagSet([self.paths[index] for index in chosen], self.labels[chosen].tolist())

    def means(self) -> Tensor:
        return torch.from_numpy(np.array([bag.features.mean(0, np.float32) for bag in self]))

    def sample(self, seed: int) -> Tensor:
        """Return patches (N, D) drawn evenly from the bags."""
        rng, each = np.random.default_rng(seed), -(-SAMPLE_PATCHES // len(self))
        drawn = [bag.features[rng.permutation(len(bag.features))[:each]] for bag in self]
        return torch.from_numpy(np.concatenate(drawn)).float()
