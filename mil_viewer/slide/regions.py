"""Areas that the user has taken out of an analysis, or added to it."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from mil_viewer.arrays import Mask
from mil_viewer.slide.geometry import Rect
from mil_viewer.slide.patches import Patches


class Region(NamedTuple):
    area: Any
    """A valid shapely geometry."""
    is_included: bool


class Edits(NamedTuple):
    """How many patches the regions took out and added."""

    excluded: int = 0
    included: int = 0


NO_EDITS = Edits()


def box_of(geometry: Any) -> Rect:
    left, top, right, bottom = geometry.bounds
    return Rect(left, top, right - left, bottom - top)


def regions_digest(regions: Sequence[Region]) -> str:
    described = b"".join(region.area.wkb + bytes([region.is_included]) for region in regions)
    return hashlib.sha256(described).hexdigest()[:32] if regions else ""


def centres_within(patches: Patches, areas: Sequence[Any]) -> Mask:
    inside, centres = np.zeros(len(patches), bool), patches.coords + patches.size / 2
    if len(areas) == 1:
        # It prepares the geometry in place, and two threads crash on one that is prepared.
        return np.asarray(shapely.intersects_xy(copy.copy(areas[0]), centres))
    if areas:
        inside[shapely.STRtree(shapely.points(centres)).query(areas, "intersects")[1]] = True
    return inside


def excluded_by(patches: Patches, regions: Sequence[Region]) -> Mask:
    return centres_within(patches, [each.area for each in regions if not each.is_included])


def apply_regions(
    found: Patches, regions: Sequence[Region], bounds: Rect, steps: int = 1
) -> tuple[Patches, Edits]:
    """A patch goes by its centre. Where the two kinds overlap, exclusion wins."""
    if not regions:
        return found, NO_EDITS
    coords = [found.coords]
    for area in (region.area for region in regions if region.is_included):
        corners = Patches.covering(box_of(area).intersection(bounds), found.size // steps).coords
        lattice = Patches(corners, found.size)
        coords.append(lattice.coords[centres_within(lattice, [area])])
    joined = Patches(np.concatenate(coords), found.size)
    first_seen = np.unique(joined.keys(), return_index=True)[1]
    patches, is_new = joined[first_seen], first_seen >= len(found)
    dropped = excluded_by(patches, regions)
    return patches[~dropped], Edits(int(np.sum(dropped & ~is_new)), int(np.sum(is_new & ~dropped)))
