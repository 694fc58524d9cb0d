"""A model's card: all that is known about it, short of its weights."""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from mil_viewer.catalog.encoder_spec import EncoderSpec, Record
from mil_viewer.catalog.published import ENCODERS

FORMAT_VERSION = 1
RESEARCH_NOTICE = "Research use only"
PROGRAM_AGGREGATOR, MODULE_AGGREGATOR = "torchscript", "module"
Task = Literal["softmax", "sigmoid", "risk"]
RISK = "risk"
"""The one class of a survival model."""
RISK_GROUPS = ("lower risk", "higher risk")


class AggregatorSpec(Record):
    name: str = "abmil"
    feature_width: int = Field(ge=1, le=65_536)
    hidden_width: int = Field(default=512, ge=1, le=8192)
    attention_width: int = Field(default=128, ge=1, le=8192)
    gated: bool = True
    dropout: float = Field(default=0.25, ge=0, lt=1)
    wrappers: tuple[str, ...] = ()
    options: dict[str, bool | int | float] = Field(default_factory=dict)
    """What is particular to one aggregator."""


class Calibration(Record):
    """Set on validation slides."""

    temperature: float = Field(gt=0)
    min_probability: float
    """A slide whose likeliest class is less likely than this is borderline."""
    max_spread: float
    """A slide whose probability varies more than this under dropout is unstable."""
    far_distance: float
    """A patch further than this from the training patches is unfamiliar."""
    max_unfamiliar_share: float
    strong_evidence: float
    """A finding with more evidence than this blocks a negative verdict."""


class ModelCard(Record):
    format_version: int = FORMAT_VERSION
    name: str
    tissue: str
    task: Task = "softmax"
    classes: tuple[str, ...] = Field(min_length=1, max_length=1000)
    negative_class: str | None = None
    patch_um: float | None = Field(gt=0)
    """None for a model of feature files that did not say."""
    overlap: float = Field(default=0, ge=0, le=0.75)
    encoder: EncoderSpec
    aggregator: AggregatorSpec
    familiarity_width: int | None = Field(default=None, ge=1, le=65_536)
    """How many of the leading features familiarity looks at; None for all."""
    calibration: Calibration | None = None
    licence: str = ""
    notes: dict[str, str] = Field(default_factory=dict)
    """Headed paragraphs for people: what it was trained on, and where it fails."""
    tables: dict[str, list[list[str]]] = Field(default_factory=dict)
    """Measured figures by caption; the first row is the header."""
    training: dict[str, JsonValue] = Field(default_factory=dict)
    weights_sha256: str = ""

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if (len(self.classes) == 1) != (self.task == RISK):
            raise ValueError("a survival model has one class, and any other has more")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes share a name")
        if self.negative_class is not None and self.negative_class not in self.classes:
            raise ValueError("the negative class is not one of the classes")
        return self

    @property
    def temperature(self) -> float:
        return self.calibration.temperature if self.calibration else 1.0

    @property
    def runs_code(self) -> bool:
        encoder = ENCODERS.get(self.encoder.name)
        return self.aggregator.name == PROGRAM_AGGREGATOR or bool(encoder and encoder.is_program)

    @property
    def positive_classes(self) -> list[int]:
        return [index for index, name in enumerate(self.classes) if name != self.negative_class]
