"""Identify weights."""

import hashlib
from collections.abc import Mapping

from torch import Tensor


def hash_weights(weights: Mapping[str, Tensor]) -> str:
    """Hash values rather than a file, so that the format they came in does not matter."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(weights[name].detach().float().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()
