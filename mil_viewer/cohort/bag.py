"""A slide as the aggregator sees it."""

from dataclasses import dataclass

from mil_viewer.arrays import Floats
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import NO_EDITS, Edits


@dataclass(frozen=True)
class Bag:
    features: Floats
    """(N, D), in row-major order whatever order they were encoded in."""
    patches: Patches
    unreadable: int = 0
    """Tissue patches that could not be read, and so are not in the bag."""
    edits: Edits = NO_EDITS
