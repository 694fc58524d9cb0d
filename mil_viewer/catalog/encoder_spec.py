"""What ties an encoder's weights to the preprocessing that they expect."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Precision = Literal["auto", "float32"]


class Record(BaseModel):
    """A frozen, validated piece of a stored file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def digest(self, *leave_out: str) -> str:
        return hashlib.sha256(self.model_dump_json(exclude=set(leave_out)).encode()).hexdigest()


class EncoderSpec(Record):
    name: str
    library: Literal["timm", "transformers"] = "timm"
    architecture: str
    """The name that the library builds the network from."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    stages: tuple[int, ...] | None = None
    """Feature maps to average and join; None takes the network's own pooling."""
    input_px: int = Field(ge=16, le=2048)
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    source: str = ""
    """Where the weights came from: a Hugging Face repository, a folder, or a model of ours."""
    embedded: bool = False
    """Whether a model file must hold the weights, since they are not published."""
    weights_sha256: str = ""

    @property
    def key(self) -> str:
        """Equal for two encoders that compute the same features."""
        return self.digest("name", "source", "embedded")
