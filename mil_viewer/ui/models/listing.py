"""The manager's rows: installed models, then published ones that could be."""

from dataclasses import dataclass
from pathlib import Path

from mil_viewer.catalog.card import ModelCard
from mil_viewer.catalog.hub import needs_download
from mil_viewer.catalog.library import BUNDLED_FOLDER, default_model, installed_models, read_card
from mil_viewer.catalog.published import MODELS, PublishedModel
from mil_viewer.errors import MilViewerError


@dataclass(frozen=True)
class Listed:
    name: str
    path: Path | None = None
    card: ModelCard | None = None
    published: PublishedModel | None = None
    problem: str = ""
    is_default: bool = False
    needs_download: bool = False

    @property
    def is_removable(self) -> bool:
        return self.path is not None and self.path.parent != BUNDLED_FOLDER

    def describe(self, in_use: Path) -> str:
        about = self.card or self.published
        states = {
            "In use": self.path == in_use,
            "Default": self.is_default,
            "Encoder not downloaded": self.needs_download,
            "Not calibrated": self.card is not None and self.card.calibration is None,
            "Published; not downloaded": self.published is not None,
            "Cannot be read": bool(self.problem),
        }
        state = "  ·  ".join(word for word, holds in states.items() if holds)
        return "\n".join(filter(None, (self.name, about.tissue if about else "", state)))


def list_models() -> list[Listed]:
    installed, default = installed_models(), default_model()
    rows = [listed_file(path, name == default) for name, path in installed.items()]
    return rows + [Listed(n, published=each) for n, each in MODELS.items() if n not in installed]


def listed_file(path: Path, is_default: bool = False) -> Listed:
    name = path.stem
    try:
        card = read_card(path)
        return Listed(name, path, card, None, "", is_default, needs_download(card.encoder))
    except MilViewerError as error:
        return Listed(name, path, problem=str(error))
