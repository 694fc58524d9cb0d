"""What ties an encoder's weights to the preprocessing that they expect."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from mil_viewer.slide.stain import Stains

Precision = Literal["auto", "float32"]
UNKNOWN_ENCODER = "unknown"
USUAL_INPUT_PX = 224


class Record(BaseModel):
    """A frozen, validated piece of a stored file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def digest(self, *leave_out: str) -> str:
        return hashlib.sha256(self.model_dump_json(exclude=set(leave_out)).encode()).hexdigest()


class EncoderSpec(Record):
    name: str
    library: Literal["timm", "transformers", "torchscript"] = "timm"
    architecture: str = ""
    """The name that the library builds the network from; empty if only `name` is known."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    stages: tuple[int, ...] | None = None
    """Feature maps to average and join."""
    tokens: Literal["class", "class+mean"] | None = None
    """Of a timm transformer. With neither this nor `stages`, the network's own pooling applies."""
    input_px: int = Field(default=USUAL_INPUT_PX, ge=16, le=2048)
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    crop: float = Field(default=1, gt=0.5, le=1)
    """The share of a patch's side that the network sees."""
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    stain: Stains | None = None
    """What each slide's stains are normalised to."""
    context: int | None = Field(default=None, ge=2, le=16)
    """Each patch's features are followed by those of the cell, so many times as wide, around it."""
    source: str = ""
    """Where the weights came from: a Hugging Face repository, a folder, or a model of ours."""
    embedded: bool = False
    """Whether a model file must hold the weights, since they are not published."""
    weights_sha256: str = ""

    @property
    def key(self) -> str:
        """Equal for two encoders that compute the same features."""
        return self.digest("name", "source", "embedded")

    @property
    def is_only_named(self) -> bool:
        """As in another tool's file, or a model imported without its encoder's weights."""
        return not self.architecture

    def contradicts(self, other: "EncoderSpec") -> bool:
        if self.is_only_named or other.is_only_named:
            return UNKNOWN_ENCODER not in (self.name, other.name) and self.name != other.name
        return self.key != other.key
