"""What all of a window's slides share: who is reading, how, and the threads that serve them."""

import getpass

from PySide6.QtCore import QObject, Signal

from mil_viewer.cohort.feature_folder import FeatureFolder
from mil_viewer.review.records import Notes
from mil_viewer.store.settings import load_settings, update_settings
from mil_viewer.ui.workers.inference import InferenceThread
from mil_viewer.ui.workers.review_writer import ReviewWriter


class Desk(QObject):
    changed = Signal()
    features_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        settings = load_settings()
        self.reader = settings.reader or _account_name()
        self.blind, self.show_names = settings.blind, settings.show_names
        self.features: FeatureFolder | None = None
        self.inference, self.writer = InferenceThread(self), ReviewWriter(self)

    def hides_model(self, notes: Notes) -> bool:
        return self.blind and self.reader not in notes.latest_verdicts

    def set(self, **choices: object) -> None:
        vars(self).update(choices)
        update_settings(**choices)
        self.changed.emit()

    def use_features(self, folder: FeatureFolder | None) -> None:
        """It lasts until the window closes: another day's slides are not in the folder."""
        self.features = folder
        self.features_changed.emit()

    def shut_down(self) -> None:
        self.writer.shut_down()
        self.inference.shut_down()


def _account_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return "Reader"
