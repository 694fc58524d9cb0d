"""What readers have said about a slide. Verdicts are only ever added, so none is lost."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from mil_viewer.slide.scale import COARSEST_MPP, FINEST_MPP

FORMAT_VERSION = 1
UNDECIDED = "uncertain"


class _Signed(BaseModel):
    model_config = ConfigDict(frozen=True)

    reader: str
    time: AwareDatetime = Field(default_factory=lambda: datetime.now().astimezone())
    model: str = ""
    """The digest of the card of the model that was chosen at the time."""


class SlideVerdict(_Signed):
    label: str
    note: str = ""
    blind: bool = False
    """Whether it was given with all of the model's output hidden."""

    def __str__(self) -> str:
        return f"{self.label}, {self.reader}, {self.time.astimezone():%Y-%m-%d %H:%M}"


class FindingVerdict(_Signed):
    class_name: str
    outline: str
    """Well-known text, in level-0 pixels."""
    is_confirmed: bool


class Bookmark(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    x: float
    y: float
    downsample: float = Field(gt=0)
    angle: float = 0
    is_flipped: bool = False


class Notes(BaseModel):
    """All of a review but its shapes."""

    model_config = ConfigDict(extra="allow", frozen=True)

    type: Literal["FeatureCollection"] = "FeatureCollection"
    format_version: int = FORMAT_VERSION
    mpp: float | None = Field(default=None, ge=FINEST_MPP, le=COARSEST_MPP)
    verdicts: list[SlideVerdict] = []
    findings: list[FindingVerdict] = []
    bookmarks: dict[str, Bookmark] = {}

    @property
    def latest_verdicts(self) -> dict[str, SlideVerdict]:
        """Return each reader's last word. A record with no label holds only a note."""
        return {verdict.reader: verdict for verdict in self.verdicts if verdict.label}

    def note_of(self, reader: str) -> str:
        return next((each.note for each in reversed(self.verdicts) if each.reader == reader), "")

    def blind_label(self, reader: str) -> str:
        """Return what the reader said before seeing the model, whatever they said after."""
        return next((v.label for v in self.verdicts if v.reader == reader and v.blind), "")
