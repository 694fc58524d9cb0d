"""Finished results on disk, so that a slide reopens with its heatmaps and without torch."""

import hashlib
import json

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.explain.result import Result
from mil_viewer.slide.grid import Patches
from mil_viewer.store.array_cache import read_arrays, write_arrays
from mil_viewer.store.cache_limit import mark_used
from mil_viewer.store.folders import cache_folder

_ARRAYS = ("attention_logits", "scores", "shapley")
_FIGURES = ("unfamiliar_share", "spread")


class ResultCache:
    def __init__(
        self, fingerprint: str, patches: Patches, card: ModelCard, precision: Precision
    ) -> None:
        key = hashlib.sha256(f"{fingerprint} {patches.size} {card.digest()} {precision}".encode())
        key.update(patches.keys().tobytes())
        self._path = cache_folder("results") / f"{key.hexdigest()[:32]}.safetensors"
        self._patches, self._card = patches, card

    def load(self) -> Result | None:
        stored = read_arrays(self._path)
        if stored is None:
            return None
        mark_used(self._path)
        arrays, note = stored
        return Result(self._card, self._patches, **(arrays | json.loads(note)))

    def save(self, result: Result) -> None:
        """Keep a result, unless it lacks patches that another try might be able to read."""
        if result.is_complete and not result.unreadable:
            note = json.dumps({name: getattr(result, name) for name in _FIGURES})
            write_arrays(self._path, {name: getattr(result, name) for name in _ARRAYS}, note)
