"""Draw cells into a layout, as amounts of haematoxylin and eosin, and shine light through it."""

from typing import NamedTuple

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Ints, Pixels
from mil_viewer.demo.anatomy import CELL_PX, Anatomy, Zone, smooth_noise

# Optical density in red, green and blue at the full amount of each stain.
HAEMATOXYLIN, EOSIN = (1.3, 1.7, 0.66), (0.12, 0.9, 0.4)
GLASS = (245, 243, 246)
GRAIN_PX = 1024


class Look(NamedTuple):
    """Stain amounts are 0 to 255, and lengths are pixels at 0.5 µm."""

    ground: tuple[int, int]
    spacing: float
    radius: float
    elongation: float
    chromatin: int
    is_open: bool = False
    """Pale inside, with a rim and a nucleolus."""


LOOKS = {
    Zone.CAPSULE: Look((12, 175), 42, 5, 3.8, 170),
    Zone.SINUS: Look((12, 72), 33, 6, 1.4, 165),
    Zone.CORTEX: Look((44, 105), 16.5, 5.6, 1.15, 200),
    Zone.MANTLE: Look((68, 85), 13, 5.3, 1.1, 225),
    Zone.GERMINAL_CENTRE: Look((36, 85), 21, 7.4, 1.25, 150, is_open=True),
    Zone.STROMA: Look((10, 135), 27, 5, 3.2, 160),
    Zone.CARCINOMA: Look((36, 135), 32, 11.5, 1.35, 165, is_open=True),
    Zone.GRANULOMA: Look((14, 125), 33, 7.2, 2.2, 125, is_open=True),
    Zone.NECROSIS: Look((14, 185), 30, 1.7, 1.3, 190),
}


def stain(rng: np.random.Generator, anatomy: Anatomy) -> Pixels:
    ground = np.zeros((len(Zone), 2), np.float32)
    ground[list(LOOKS)] = [look.ground for look in LOOKS.values()]
    ground[Zone.FAT] = (1, 5)
    unevenness = 1 + 0.08 * smooth_noise(rng, anatomy.zones.shape, 40)
    coarse = (ground[anatomy.zones] * unevenness[..., None]).astype(np.uint8)
    amounts = np.asarray(cv2.resize(coarse, None, fx=CELL_PX, fy=CELL_PX), np.uint8)
    _draw_fat(rng, amounts, anatomy)
    _draw_fibres(rng, amounts, anatomy)
    for zone, look in LOOKS.items():
        _draw_nuclei(rng, amounts, anatomy, zone, look)
    _draw_lumens(rng, amounts, anatomy)
    return _transmitted_light(rng, amounts)


def _scatter(
    rng: np.random.Generator, anatomy: Anatomy, zone: Zone, spacing: float, jitter: float = 0.19
) -> Ints:
    """Return (N, 2) x and y on a shaken hexagonal lattice, which packs as cells do."""
    height, width = np.array(anatomy.zones.shape) * CELL_PX
    y, x = np.mgrid[0 : height : spacing * 0.87, 0:width:spacing]
    x[::2] += spacing / 2
    points = np.column_stack([x.ravel(), y.ravel()])
    points += rng.normal(0, jitter * spacing, points.shape)
    whole = points.clip(0, (width - 1, height - 1)).astype(int)
    return np.asarray(whole[anatomy.zones[*(whole // CELL_PX).T[::-1]] == zone])


def _draw_fat(rng: np.random.Generator, amounts: Pixels, anatomy: Anatomy) -> None:
    cells = cv2.Subdiv2D((0, 0, amounts.shape[1], amounts.shape[0]))
    for zone in (Zone.FAT, Zone.GLASS, Zone.CAPSULE):
        cells.insert([(float(x), float(y)) for x, y in _scatter(rng, anatomy, zone, 105).tolist()])
    for outline, (x, y) in zip(*cells.getVoronoiFacetList([]), strict=True):
        corners = np.asarray(outline)
        in_fat = anatomy.zones[int(y) // CELL_PX, int(x) // CELL_PX] == Zone.FAT
        if not in_fat or np.ptp(corners, axis=0).max() > 260:
            continue
        following = np.roll(corners, -1, axis=0)
        rounded = np.stack([0.8 * corners + 0.2 * following, 0.2 * corners + 0.8 * following], 1)
        wall = rounded.reshape(-1, 2).astype(np.int32)
        cv2.polylines(amounts, [wall], True, (16, 135), 3, cv2.LINE_AA)
        cv2.circle(amounts, wall[0].tolist(), 3, (170, 90), -1, cv2.LINE_AA)


def _draw_fibres(rng: np.random.Generator, amounts: Pixels, anatomy: Anatomy) -> None:
    for zone, length in ((Zone.CAPSULE, 34), (Zone.STROMA, 16)):
        for x, y in _scatter(rng, anatomy, zone, 13).tolist():
            angle = float(anatomy.fibre_angles[y // CELL_PX, x // CELL_PX] + rng.normal(0, 5))
            eosin = int(rng.integers(50, 230))
            cv2.ellipse(amounts, ((x, y), (2 * length, 3), angle), (10, eosin), -1)


def _draw_nuclei(
    rng: np.random.Generator, amounts: Pixels, anatomy: Anatomy, zone: Zone, look: Look
) -> None:
    points = _scatter(rng, anatomy, zone, look.spacing)
    count = len(points)
    diameters = 2 * look.radius * rng.lognormal(0, 0.19 if look.is_open else 0.11, count)
    stretch = np.sqrt(look.elongation) * rng.lognormal(0, 0.07, count)
    along_fibres = anatomy.fibre_angles[*(points // CELL_PX).T[::-1]]
    angles = along_fibres + rng.normal(0, 8 if look.elongation > 3 else 90, count)
    darkness = (look.chromatin * rng.normal(1, 0.13, count)).clip(0, 255)
    nuclei = np.column_stack([points, diameters * stretch, diameters / stretch, angles, darkness])
    for x, y, long, short, angle, dark in nuclei.tolist():
        cv2.ellipse(amounts, ((x, y), (long, short), angle), (dark, 60), -1)
        if look.is_open:
            inner = (max(long - 3.5, 1), max(short - 3.5, 1))
            cv2.ellipse(amounts, ((x, y), inner, angle), (0.66 * dark, 55), -1)
            cv2.circle(amounts, (int(x + short / 9), int(y)), round(short / 10), (215, 130), -1)


def _draw_lumens(rng: np.random.Generator, amounts: Pixels, anatomy: Anatomy) -> None:
    """Open glands in the carcinoma, and small vessels in the cortex."""
    for x, y in _scatter(rng, anatomy, Zone.CARCINOMA, 125, jitter=0.3).tolist():
        shape = ((x, y), rng.uniform(18, 52, 2).tolist(), rng.uniform(0, 180))
        cv2.ellipse(amounts, shape, (3, 16), -1)
        cv2.ellipse(amounts, shape, (34, 165), 5)
    for x, y in _scatter(rng, anatomy, Zone.CORTEX, 330, jitter=0.5).tolist():
        cv2.ellipse(amounts, ((x, y), (rng.uniform(36, 80), 30), x + y), (18, 160), -1)
        cv2.ellipse(amounts, ((x, y), (22, 12), x + y), (2, 20), -1)
        cv2.circle(amounts, (x, y), 5, (6, 255), -1)


def _transmitted_light(rng: np.random.Generator, amounts: Pixels) -> Pixels:
    shape = (GRAIN_PX, GRAIN_PX)
    chromatin = 1 + 0.15 * smooth_noise(rng, shape, 2.2) + 0.06 * smooth_noise(rng, shape, 7)
    cytoplasm = 1 + 0.13 * smooth_noise(rng, shape, 3) + 0.15 * smooth_noise(rng, shape, 9)
    grain: Floats = np.dstack([chromatin, cytoplasm])
    strength = rng.uniform(0.9, 1.1, 2)
    to_density = -np.array([HAEMATOXYLIN, EOSIN]).T * strength / 255
    to_log_light = np.column_stack([to_density, np.log(GLASS)])
    amounts = np.asarray(cv2.GaussianBlur(amounts, (5, 5), 0.85))
    pixels = np.empty((*amounts.shape[:2], 3), np.uint8)
    for top in range(0, amounts.shape[0], GRAIN_PX):
        for left in range(0, amounts.shape[1], GRAIN_PX):
            piece = np.s_[top : top + GRAIN_PX, left : left + GRAIN_PX]
            height, width = amounts[piece].shape[:2]
            textured = amounts[piece] * grain[:height, :width]
            pixels[piece] = cv2.convertScaleAbs(cv2.exp(cv2.transform(textured, to_log_light)))
    return pixels
