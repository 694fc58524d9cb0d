"""The user's preferences."""

import logging
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from mil_viewer.errors import describe
from mil_viewer.store.atomic import set_aside, write_bytes
from mil_viewer.store.folders import make_folder, settings_file

ThemeName = Literal["dark", "light"]
RECENT_LIMIT = 10

LOCK_SECONDS = 2
_log = logging.getLogger(__name__)


class Layout(BaseModel):
    geometry: str
    docks: str
    tab: int
    hidden: list[str]
    unplaced: list[str]


class Settings(BaseModel):
    format_version: int = 1
    theme: ThemeName = "dark"
    recent_slides: list[str] = []
    default_model: str = ""
    reader: str = ""
    blind: bool = False
    show_names: bool = False
    has_toured: bool = False
    layout: Layout | None = None
    training_form: dict[str, str] = {}


def load_settings() -> Settings:
    return _read()[0]


def settings_problem() -> str:
    return _read()[1]


def update_settings(**changes: object) -> None:
    """Change only the given keys, so that other windows' and versions' choices stay."""
    path = settings_file()
    try:
        make_folder(path.parent)
        with FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS, mode=0o600):
            try:
                stored = _stored()
            except ValueError:
                _log.warning("The damaged settings were kept as %s.", set_aside(path))
                stored = {}
            stored = {"format_version": Settings().format_version} | stored | changes
            write_bytes(path, to_json(stored, indent=2))
    except (OSError, ValueError) as error:
        _log.warning("Settings could not be saved: %s", describe(error))


def _stored() -> dict[str, object]:
    try:
        return TypeAdapter(dict[str, object]).validate_json(settings_file().read_bytes())
    except FileNotFoundError:
        return {}


def _read() -> tuple[Settings, str]:
    """A value that cannot be used gives way to its default, and leaves the others alone."""
    try:
        stored = _stored()
    except (OSError, ValueError) as error:
        cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
        return Settings(), f"{settings_file()} {cause}, so default settings apply."
    try:
        return Settings.model_validate(stored), ""
    except ValidationError as error:
        wrong = sorted({str(problem["loc"][0]) for problem in error.errors()})
    usable = Settings.model_validate({k: v for k, v in stored.items() if k not in wrong})
    return usable, f"{settings_file()} has no usable {' or '.join(wrong)}, so the default applies."


def remember_slide(path: str) -> None:
    others = [recent for recent in load_settings().recent_slides if recent != path]
    update_settings(recent_slides=[path, *others][:RECENT_LIMIT])
