"""Encode a slide's patches on every core, keeping what is done in the feature cache."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue

import numpy as np
import torch

from mil_viewer.analysis.schedule import Schedule
from mil_viewer.analysis.steering import Steering
from mil_viewer.arrays import Floats, Ints, Mask
from mil_viewer.cohort.bag import Bag
from mil_viewer.cohort.feature_cache import FeatureCache
from mil_viewer.errors import ModelError, SlideError
from mil_viewer.model.device import limited_threads
from mil_viewer.model.encoder import Encoder
from mil_viewer.slide.grid import read_patches
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.slide import Slide
from mil_viewer.slide.stain import normaliser_for

MAX_LANES = 32
WAITING_LANES = 3
"""For each core, on a slow disk: while one encodes, the others wait for their reads."""
SAVE_SECONDS = 2.0
POLL_SECONDS = 0.02
Batch = tuple[Ints, Floats | SlideError]


class Extraction:
    """Each lane reads and encodes whole blocks by itself, which beats sharing out every layer."""

    def __init__(
        self, slide: Slide, patches: Patches, encoder: Encoder, *, is_context: bool = False
    ) -> None:
        self.patches = patches
        self.features: Floats = np.empty((len(patches), 0), np.float32)
        self.encoded = np.zeros(len(patches), bool)
        self.unreadable = 0
        self._slide, self._encoder = slide, encoder
        self._cache = FeatureCache(slide.fingerprint, patches, encoder.key)
        self._read_error: SlideError | None = None
        self._normalised = normaliser_for(slide, encoder.spec.stain)
        self._context: Extraction | None = None
        if encoder.spec.context and not is_context:
            wide = patches.size * encoder.spec.context
            cells = (patches.coords + patches.size // 2) // wide * wide
            cells, self._context_of = np.unique(cells, axis=0, return_inverse=True)
            self._context = Extraction(slide, Patches(cells, wide), encoder, is_context=True)
        for indices, features in self._cache.stored():
            self._keep(indices, features)
        self._saved, self._saved_at = self.encoded.copy(), time.monotonic()

    @property
    def pending(self) -> int:
        return len(self.patches) - int(np.count_nonzero(self.encoded)) - self.unreadable

    def features_of(self, chosen: Mask | slice) -> Floats:
        """Return them with their context's, where the encoder takes two scales (Li et al. 2021)."""
        if self._context is None:
            return self.features[chosen]
        return np.hstack([self.features[chosen], self._context.features[self._context_of[chosen]]])

    def run(self, steering: Steering, on_tick: Callable[[], None] | None = None) -> Bag:
        """Encode what the cache lacks, calling `on_tick` in this thread as blocks arrive."""
        if self._context is not None and self._context.run(steering).unreadable:
            assert self._context._read_error is not None
            raise self._context._read_error
        schedule = Schedule(self.patches, ~self.encoded, self._encoder.block_side)
        try:
            with self._lanes(schedule, steering) as batches:
                while self.pending:
                    steering.checkpoint()
                    if on_tick:
                        on_tick()
                    self._collect(batches)
                    if time.monotonic() - self._saved_at > SAVE_SECONDS:
                        self._save()
        finally:
            self._save()
        if self._read_error is None:
            return Bag(self.features_of(slice(None)), self.patches)
        if not self.encoded.any():
            raise self._read_error
        return Bag(self.features_of(self.encoded), self.patches[self.encoded], self.unreadable)

    @contextmanager
    def _lanes(
        self, schedule: Schedule, steering: Steering
    ) -> Iterator[SimpleQueue[Batch | Exception]]:
        batches: SimpleQueue[Batch | Exception] = SimpleQueue()
        stop = threading.Event()
        cores = torch.get_num_threads()
        busy = min(cores, MAX_LANES)
        lanes = busy * (WAITING_LANES if self._slide.is_slow else 1)

        def work(is_spare: bool) -> None:
            try:
                while not stop.is_set():
                    if steering.paused or (is_spare and steering.user_is_busy):
                        stop.wait(POLL_SECONDS)
                    elif (block := schedule.take(steering.focus)) is None:
                        return
                    else:
                        for batch in self._encode(block):
                            batches.put(batch)
            except Exception as error:
                batches.put(error)

        with limited_threads(cores // busy), ThreadPoolExecutor(lanes, "encode") as pool:
            try:
                for lane in range(lanes):
                    pool.submit(work, is_spare=lane >= max(busy - 1, 1))
                yield batches
            finally:
                stop.set()

    def _encode(self, block: Ints) -> list[Batch]:
        try:
            pixels = read_patches(self._slide, self.patches[block], self._encoder.spec.input_px)
        except SlideError as error:
            if len(block) == 1:
                return [(block, error)]
            return [batch for half in np.array_split(block, 2) for batch in self._encode(half)]
        features = self._encoder(self._normalised(pixels))
        if not np.isfinite(features).all():
            name = self._encoder.spec.name
            raise ModelError(f"{name} gave features that are not numbers; try float32 precision.")
        return [(block, features)]

    def _collect(self, batches: SimpleQueue[Batch | Exception]) -> None:
        try:
            arrived = [batches.get(timeout=POLL_SECONDS)]
        except Empty:
            return
        for batch in arrived + [batches.get() for _ in range(batches.qsize())]:
            if isinstance(batch, Exception):
                raise batch
            indices, outcome = batch
            if isinstance(outcome, SlideError):
                self.unreadable += len(indices)
                self._read_error = outcome
            else:
                self._keep(indices, outcome)

    def _keep(self, indices: Ints, features: Floats) -> None:
        if self.features.shape[1] == 0:
            self.features = np.empty((len(self.patches), features.shape[1]), features.dtype)
        self.features[indices] = features
        self.encoded[indices] = True

    def _save(self) -> None:
        unsaved = np.flatnonzero(self.encoded & ~self._saved)
        if len(unsaved):
            self._cache.add(unsaved, self.features[unsaved])
        self._saved, self._saved_at = self.encoded.copy(), time.monotonic()
