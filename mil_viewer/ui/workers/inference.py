"""The thread that runs models. It is the first, and only, part of the window to load torch."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QThread, Signal

from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.card import ModelCard
from mil_viewer.errors import CancelledError, ModelError
from mil_viewer.store.collector import collector_paused
from mil_viewer.store.log import log_failure

if TYPE_CHECKING:
    from mil_viewer.model.model import Model

MODELS_KEPT = 2
GIL_SECONDS, NICENESS = 0.001, 10
Post = Callable[..., None]
"""Calls a function, with the arguments that follow it, on the GUI thread."""


class Priority(IntEnum):
    QUESTION = 0
    OPEN_SLIDE = 1
    COMPARED = 2
    QUEUE = 3


@dataclass(frozen=True, eq=False)
class Request:
    """Nothing is delivered for a request once its steering is cancelled."""

    priority: Priority
    model_path: Path
    card: ModelCard
    steering: Steering
    work: Callable[["Model", Post], Any]
    """It may be interrupted by a more urgent request, and is then run again from the start."""
    done: Callable[[Any], None]
    failed: Callable[[BaseException], None]
    encodes: bool = False
    """Whether to load the encoder along with the model."""


class InferenceThread(QThread):
    _posted = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: list[Request] = []
        self._running: Request | None = None
        self._is_closing = False
        self._changed = threading.Condition()
        self._models: list[Model] = []
        self._posted.connect(self._deliver)

    def submit(self, request: Request) -> None:
        with self._changed:
            if self._is_closing:
                return
            self._waiting.append(request)
            if self._running and request.priority < self._running.priority:
                self._running.steering.interrupted = True
            self._changed.notify()
        self.start()

    def look_busy(self) -> None:
        """The user is moving about, so whatever is running should leave a core free."""
        if running := self._running:
            running.steering.note_activity()

    def shut_down(self) -> None:
        with self._changed:
            self._is_closing = True
            if self._running:
                self._running.steering.cancelled = True
            self._changed.notify()
        self.wait()

    def run(self) -> None:
        # The window goes first, for the GIL and for a core. Threads started here inherit that.
        sys.setswitchinterval(GIL_SECONDS)
        if sys.platform == "linux":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICENESS)
        while (request := self._next()) is not None:
            post = partial(self._post, request)
            try:
                request.steering.checkpoint()
                post(request.done, request.work(self._model_for(request), post))
            except CancelledError:
                if not request.steering.cancelled:
                    with self._changed:
                        self._waiting.insert(0, request)
            except Exception as error:
                log_failure(error)
                post(request.failed, error)

    def _next(self) -> Request | None:
        with self._changed:
            self._running = None
            self._changed.wait_for(lambda: self._waiting or self._is_closing)
            if not self._is_closing:
                self._running = min(self._waiting, key=lambda request: request.priority)
                self._waiting.remove(self._running)
                self._running.steering.interrupted = False
            return self._running

    def _post(self, request: Request, function: Callable[..., None], *arguments: object) -> None:
        self._posted.emit(request, partial(function, *arguments))

    def _deliver(self, request: Request, call: Callable[[], None]) -> None:
        if not request.steering.cancelled and not self._is_closing:
            call()

    def _model_for(self, request: Request) -> "Model":
        for model in self._models:
            if model.card == request.card:
                return model
        # torch and timm make a million long-lived objects. Each collection of them would stall the
        # window, so none runs while they load, and they are set aside afterwards.
        with collector_paused():
            try:
                from mil_viewer.model.model import load_model

                request.steering.checkpoint()
                model = load_model(request.model_path)
                _ = request.encodes and model.encoder
            finally:
                if not self._models:
                    gc.freeze()
        if model.card != request.card:
            raise ModelError(f"{request.model_path.name} has changed, so choose it again.")
        self._models = [model, *self._models][:MODELS_KEPT]
        return model
