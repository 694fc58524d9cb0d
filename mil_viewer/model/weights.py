"""Identify weights, and pick the encoder's out of a model's."""

import hashlib
from collections.abc import Mapping

from torch import Tensor

ENCODER_PREFIX = "encoder."


def hash_weights(weights: Mapping[str, Tensor]) -> str:
    """Hash values rather than a file, so that the format they came in does not matter."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(weights[name].detach().float().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


def take_encoder(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Remove the encoder's weights from a file's, and return them under their own names."""
    names = [name for name in tensors if name.startswith(ENCODER_PREFIX)]
    return {name.removeprefix(ENCODER_PREFIX): tensors.pop(name) for name in names}
