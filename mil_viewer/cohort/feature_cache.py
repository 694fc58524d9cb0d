"""Features on disk, as immutable chunks looked up by coordinate."""

import hashlib
import secrets
from collections.abc import Iterator

import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.slide.patches import Patches
from mil_viewer.store.array_cache import read_arrays, write_arrays
from mil_viewer.store.cache_limit import mark_used, trim_now_and_then
from mil_viewer.store.folders import cache_folder


class FeatureCache:
    def __init__(self, fingerprint: str, patches: Patches, encoder_key: str) -> None:
        key = hashlib.sha256(f"{fingerprint} {patches.size} {encoder_key}".encode()).hexdigest()
        self._folder = cache_folder("features") / key[:32]
        self._keys = patches.keys()

    def stored(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield patch indices with their features. A damaged chunk is passed over."""
        mark_used(self._folder)
        order = np.argsort(self._keys)
        ordered = self._keys[order]
        for path in sorted(self._folder.glob("*.safetensors")):
            if (chunk := read_arrays(path)) is not None:
                keys, features = chunk[0]["keys"], chunk[0]["features"]
                at = np.searchsorted(ordered, keys).clip(max=len(order) - 1)
                wanted = ordered[at] == keys
                yield order[at[wanted]], features[wanted]

    def add(self, indices: Ints, features: Floats) -> None:
        path = self._folder / f"{secrets.token_hex(8)}.safetensors"
        write_arrays(path, {"keys": self._keys[indices], "features": features})
        trim_now_and_then()
