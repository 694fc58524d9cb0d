"""The thread that runs the model. It is the first, and only, part of the window to load torch."""

import gc
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QThread, Signal

from mil_viewer.analysis.plan import Plan
from mil_viewer.analysis.steering import Steering
from mil_viewer.catalog.card import ModelCard
from mil_viewer.errors import CancelledError, ModelError
from mil_viewer.explain.result import Result
from mil_viewer.ui.workers.background import log_if_unexpected

if TYPE_CHECKING:
    from mil_viewer.model.model import Model


@dataclass(frozen=True)
class Request:
    generation: int
    plan: Plan
    model_path: Path
    card: ModelCard
    steering: Steering


class InferenceThread(QThread):
    # Each carries its request's generation first, so that stale ones can be dropped.
    began = Signal(int, str)
    updated = Signal(int, object)
    failed = Signal(int, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._model: Model | None = None

    def submit(self, request: Request) -> None:
        self._requests.put(request)
        self.start()

    def shut_down(self) -> None:
        self._requests.put(None)
        self.wait()

    def run(self) -> None:
        while (request := self._requests.get()) is not None:
            try:
                self._serve(request)
            except CancelledError:
                continue
            except Exception as error:
                log_if_unexpected(error)
                self.failed.emit(request.generation, error)

    def _serve(self, request: Request) -> None:
        def publish(result: Result) -> None:
            _ = result.verdict, result.patch_map  # Worked out here, not on the GUI thread.
            self.updated.emit(request.generation, result)

        request.steering.checkpoint()
        model = self._model_for(request)
        request.steering.checkpoint()
        from mil_viewer.analysis.pipeline import carry_out

        self.began.emit(request.generation, model.device.type)
        publish(carry_out(request.plan, model, request.steering, publish))

    def _model_for(self, request: Request) -> "Model":
        if self._model is not None and self._model.card == request.card:
            return self._model
        # torch and timm make a million long-lived objects. Each collection of them would stall the
        # window, so none runs while they load, and they are set aside afterwards.
        gc.disable()
        try:
            from mil_viewer.model.model import load_model

            request.steering.checkpoint()
            model = load_model(request.model_path)
            _ = model.encoder
        finally:
            if self._model is None:
                gc.freeze()
            gc.enable()
        if model.card != request.card:
            raise ModelError(f"{request.model_path.name} has changed, so choose it again.")
        self._model = model
        return model
