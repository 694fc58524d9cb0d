"""Random changes that leave a patch's diagnosis as it was."""

import math

import torch
from torch import Tensor
from torch.nn import functional

# Optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston 2001).
STAINS = torch.tensor([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
GLASS_SHARE = 0.12


def around(centre: float, spread: float, *shape: int) -> Tensor:
    return centre + spread * (2 * torch.rand(*shape) - 1)


def augment(patches: Tensor, strength: float = 1.0) -> Tensor:
    """(B, H, W, 3) uint8 -> (B, 3, H, W) in 0..1"""
    pixels = reposition(patches.permute(0, 3, 1, 2).float() / 255)
    return refocus(restain(add_glass(pixels), strength)).clamp(0, 1)


def reposition(pixels: Tensor) -> Tensor:
    count = len(pixels)
    quarter_turns = torch.randint(4, (count,)) * math.pi / 2
    free = torch.rand(count) < 0.5
    angle = quarter_turns + free * around(0, math.pi / 4, count)
    zoom = 1 + free * around(0, 0.15, count)
    mirror = torch.randint(2, (count,)) * 2 - 1
    shift = torch.randint(-8, 9, (2, count)) * 2 / pixels.shape[-1]
    cos, sin = zoom * angle.cos(), zoom * angle.sin()
    matrix = torch.stack([cos * mirror, -sin, shift[0], sin * mirror, cos, shift[1]], dim=1)
    grid = functional.affine_grid(matrix.view(-1, 2, 3), list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)


def add_glass(pixels: Tensor) -> Tensor:
    """Put a tissue edge across some patches, clear of the centre that carries the label."""
    count, side = len(pixels), pixels.shape[-1]
    axis = torch.linspace(-1, 1, side)
    angle = around(0, math.pi, count, 1, 1, 1)
    reach = axis * angle.cos() + axis[:, None] * angle.sin()
    chosen = torch.rand(count, 1, 1, 1) < GLASS_SHARE
    bare = chosen & (reach > around(0.6, 0.25, count, 1, 1, 1))
    return torch.where(bare, around(0.93, 0.05, count, 1, 1, 1), pixels)


def restain(pixels: Tensor, strength: float) -> Tensor:
    count = len(pixels)
    gains = torch.diag_embed(around(0, 0.35 * strength, count, 3).exp())
    drifted = STAINS + around(0, 0.07 * strength, count, 3, 3)
    mixing = STAINS.inverse() @ gains @ drifted
    density = torch.einsum("bchw,bcd->bdhw", -pixels.clamp(min=1 / 255).log(), mixing)
    pixels = (-density - around(0, 0.06 * strength, count, 3, 1, 1)).exp()
    grey = pixels.mean(1, keepdim=True)
    pixels = grey + (pixels - grey) * around(1, 0.3 * strength, count, 1, 1, 1)
    level = grey.mean((2, 3), keepdim=True)
    return level + (pixels - level) * around(1, 0.25 * strength, count, 1, 1, 1)


def refocus(pixels: Tensor) -> Tensor:
    """Move each patch towards or away from its blurred self, as scanners differ in focus."""
    padded = functional.pad(pixels, (1, 1, 1, 1), mode="replicate")
    across = padded[..., :-2] + 2 * padded[..., 1:-1] + padded[..., 2:]
    blurred = (across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :]) / 16
    return torch.lerp(pixels, blurred, around(0.1, 0.9, len(pixels), 1, 1, 1))
