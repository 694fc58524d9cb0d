"""The user's preferences."""

import logging
import threading
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from mil_viewer.errors import describe
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import settings_file

ThemeName = Literal["dark", "light"]
RECENT_LIMIT = 10

_UPDATING = threading.Lock()
_log = logging.getLogger(__name__)


class Layout(BaseModel):
    geometry: str
    docks: str
    tab: int
    hidden: list[str]
    unplaced: list[str]


class Settings(BaseModel):
    # Keys that a later release added survive a save by this one.
    model_config = ConfigDict(extra="allow")

    format_version: int = 1
    theme: ThemeName = "dark"
    recent_slides: list[str] = []
    default_model: str = ""
    reader: str = ""
    blind: bool = False
    show_names: bool = False
    layout: Layout | None = None
    training_form: dict[str, str] = {}


def load_settings() -> Settings:
    try:
        return Settings.model_validate_json(settings_file().read_bytes())
    except FileNotFoundError:
        return Settings()
    except (OSError, ValidationError):
        _log.warning("%s cannot be read, so default settings apply.", settings_file())
        return Settings()


def update_settings(**changes: object) -> None:
    """Change only the given keys, so that two windows keep each other's choices."""
    try:
        with _UPDATING:
            text = load_settings().model_copy(update=changes).model_dump_json(indent=2)
            write_bytes(settings_file(), text.encode(), private=True)
    except OSError as error:
        _log.warning("Settings could not be saved: %s", describe(error))


def remember_slide(path: str) -> None:
    others = [recent for recent in load_settings().recent_slides if recent != path]
    update_settings(recent_slides=[path, *others][:RECENT_LIMIT])
