"""Heatmaps for other programs: GeoJSON tiles with measurements, and a pyramidal OME-TIFF."""

from pathlib import Path

import numpy as np
import tifffile

from mil_viewer.catalog.card import RESEARCH_NOTICE
from mil_viewer.errors import MilViewerError
from mil_viewer.explain.layers import layer_title, measure, measures_of
from mil_viewer.explain.patch_map import cover
from mil_viewer.explain.result import Result
from mil_viewer.review.exchange import write_geojson
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import replacing

TILE_PX = 256
CELL_PX = 4
"""Pixels along one patch, so that a viewer that interpolates still shows blocks."""


def write_heatmaps(path: Path, result: Result, slide: Slide) -> None:
    writers = {
        ".geojson": _write_geojson,
        ".json": _write_geojson,
        ".tif": _write_tiff,
        ".tiff": _write_tiff,
    }
    if path.suffix.lower() not in writers:
        raise MilViewerError(f"{path.name} must end in .ome.tif or .geojson.")
    writers[path.suffix.lower()](path, result, slide)


def _write_geojson(path: Path, result: Result, slide: Slide) -> None:
    """Like annotations, the tiles count from the corner of the slide's bounds, as QuPath does."""
    columns, size = _columns(result), result.patches.size
    corners = (result.patches.coords - slide.bounds[:2]).tolist()
    about = {"about": _about(result)}
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [
                    [[x, y], [x + size, y], [x + size, y + size], [x, y + size], [x, y]]
                ],
            },
            "properties": {
                "objectType": "tile",
                "measurements": dict(zip(columns, row, strict=True)),
            },
        }
        for (x, y), row in zip(corners, np.column_stack([*columns.values()]).tolist(), strict=True)
    ]
    write_geojson(path, features, slide.bounds, about)


def _write_tiff(path: Path, result: Result, slide: Slide) -> None:
    """Write one float channel a layer, from level-0 (0, 0), with NaN where there is no patch."""
    columns, size = _columns(result), result.patches.size
    shape = (CELL_PX * -(-slide.height // size), CELL_PX * -(-slide.width // size))
    values = np.pad(np.array([*columns.values()], "f4"), ((0, 0), (0, 1)), constant_values=np.nan)
    levels = [values[:, cover(result.patches, CELL_PX, shape)]]
    while len(levels) <= 2 or max(levels[-1].shape[1:]) > TILE_PX:
        levels.append(levels[-1][:, ::2, ::2])
    pixel_um = size * (slide.mpp or 1) / CELL_PX
    metadata = {
        "axes": "CYX",
        "Name": "MIL Viewer heatmaps",
        "Description": _about(result),
        "Channel": {"Name": list(columns)},
        "PhysicalSizeX": pixel_um,
        "PhysicalSizeY": pixel_um,
    }
    with replacing(path) as scratch, tifffile.TiffWriter(scratch, ome=True) as writer:
        for index, level in enumerate(levels):
            writer.write(
                level,
                tile=(TILE_PX, TILE_PX),
                compression="zlib",
                photometric="minisblack",
                subifds=None if index else len(levels) - 1,
                subfiletype=int(index > 0),
                metadata=None if index else metadata,
            )


def _columns(result: Result) -> dict[str, np.ndarray]:
    return {
        layer_title(result, layer, index): measure(result, layer, index)
        for layer in measures_of(result)
        for index in range(len(result.card.classes))
    }


def _about(result: Result) -> str:
    verdict = result.verdict
    parts = (f"Model: {result.card.name}", *verdict.caveats, RESEARCH_NOTICE)
    return "; ".join(filter(None, parts))
