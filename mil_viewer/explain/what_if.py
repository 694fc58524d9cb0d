"""What a region says by itself, and what the slide would say without it."""

from typing import NamedTuple

from mil_viewer.arrays import Floats
from mil_viewer.explain.result import Result
from mil_viewer.review.shapes import Shape, patches_inside


class WhatIf(NamedTuple):
    patches: int
    alone: Floats | None
    without: Floats | None
    shapley: Floats
    """(C,), summed over the region's patches."""


def what_if(result: Result, region: Shape) -> WhatIf:
    inside = patches_inside(result.patches, [region])
    alone, without = result.probabilities_of(inside), result.probabilities_of(~inside)
    return WhatIf(int(inside.sum()), alone, without, result.shapley[inside].sum(axis=0))
