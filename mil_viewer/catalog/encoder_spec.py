"""What ties an encoder's weights to the preprocessing that they expect."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Precision = Literal["auto", "float32"]


class Record(BaseModel):
    """A frozen, validated piece of a stored file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def digest(self, *leave_out: str) -> str:
        return hashlib.sha256(self.model_dump_json(exclude=set(leave_out)).encode()).hexdigest()


class EncoderSpec(Record):
    name: str
    architecture: str
    """The name that the library builds the network from."""
    stages: tuple[int, ...] | None = None
    """Feature maps to average and join; None takes the network's own pooling."""
    input_px: int = Field(ge=16, le=2048)
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    embedded: bool = False
    """Whether the weights are inside the model file, rather than published elsewhere."""
    weights_sha256: str = ""
