"""Finished results on disk, so that a slide reopens with its heatmaps and without torch."""

import hashlib
import json
import re
from pathlib import Path

from mil_viewer.catalog.card import MODULE_AGGREGATOR, ModelCard
from mil_viewer.explain.result import Result
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import Edits
from mil_viewer.store.array_cache import read_arrays, write_arrays
from mil_viewer.store.cache_limit import mark_used
from mil_viewer.store.folders import cache_folder

EXPORTED_NAME = "result.safetensors"
_ARRAYS = ("attention_logits", "scores", "shapley", "whole_logits", "shapley_error")
_FIGURES = ("unfamiliar_share", "spread", "pooling")


class ResultCache:
    def __init__(
        self,
        fingerprint: str,
        patches: Patches,
        edits: Edits,
        card: ModelCard,
        source: str,
        notice: str = "",
    ) -> None:
        """`source` is the precision that patches are encoded in, or a digest of given features."""
        self._notice = notice
        key = hashlib.sha256(f"{fingerprint} {patches.size} {card.digest()} {source}".encode())
        key.update(patches.keys().tobytes())
        self._key = key.hexdigest()[:32]
        self._patches, self._edits, self._card = patches, edits, card

    def load(self) -> Result | None:
        # The code of a Python module can change while its weights stay the same.
        is_code = self._card.aggregator.name == MODULE_AGGREGATOR
        if is_code or (stored := read_arrays(_path(self._key))) is None:
            return None
        mark_used(_path(self._key))
        fields = {"attention_logits": None} | stored[0] | json.loads(stored[1])["figures"]
        return Result(self._card, self._patches, edits=self._edits, notice=self._notice, **fields)

    def save(self, result: Result, path: Path | None = None) -> None:
        """Keep a result, unless it lacks patches that another try might be able to read."""
        if result.is_complete and not result.unreadable:
            figures = {name: getattr(result, name) for name in _FIGURES}
            arrays = {name: each for name in _ARRAYS if (each := getattr(result, name)) is not None}
            note = json.dumps({"key": self._key, "figures": figures})
            write_arrays(path or _path(self._key), arrays, note)


def adopt_exported(path: Path) -> None:
    """Cache a result from another machine. Only the same slide, grid and model will find it."""
    stored = read_arrays(path)
    if stored and re.fullmatch(r"[0-9a-f]{32}", key := json.loads(stored[1])["key"]):
        write_arrays(_path(key), *stored)


def _path(key: str) -> Path:
    return cache_folder("results") / f"{key}.safetensors"
