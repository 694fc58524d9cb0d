"""TransMIL (Shao et al. 2021): two transformer layers, with convolutions for position between.

Attention is exact in small bags, and by Nyström's method in large ones. Of the second layer only
the class token's row is computed, since nothing else is used. It is narrower than the paper's.
"""

import math

import torch
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Projecting, keep

HEADS, LANDMARKS, MOST_EXACT, INVERSE_STEPS = 4, 256, 1024, 6
_attend = nn.functional.scaled_dot_product_attention


def nystrom(query: Tensor, key: Tensor, value: Tensor, landmarks: int = LANDMARKS) -> Tensor:
    """(B, heads, N, W) each -> the same, in time and memory that are linear in N."""
    few_queries, few_keys = (
        nn.functional.adaptive_avg_pool2d(each, (landmarks, each.shape[-1]))
        for each in (query, key)
    )
    core = (few_queries @ few_keys.mT / query.shape[-1] ** 0.5).float().softmax(-1)
    inverse, eye = core.mT / core.sum(-2).amax(), torch.eye(landmarks, device=core.device)
    for _ in range(INVERSE_STEPS):
        product = core @ inverse
        inverse = inverse @ (13 * eye - product @ (15 * eye - product @ (7 * eye - product))) / 4
    summary = inverse @ _attend(few_queries, key, value).float()
    return _attend(query, few_keys, summary.to(query.dtype))


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.inputs, self.output = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)

    def heads(self, tokens: Tensor) -> tuple[Tensor, ...]:
        joined = torch.unflatten(self.inputs(self.norm(tokens)), -1, (3, HEADS, -1))
        return joined.permute(2, 0, 3, 1, 4).unbind()

    def added(self, tokens: Tensor, mixed: Tensor, drop: Drop) -> Tensor:
        return tokens + drop(self.output(mixed.transpose(1, 2).flatten(2)))


class TransMil(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        width = spec.hidden_width
        self.token = nn.Parameter(torch.randn(1, 1, width))
        self.first, self.second = _Layer(width), _Layer(width)
        self.positions = nn.ModuleList(
            nn.Conv2d(width, width, side, padding=side // 2, groups=width) for side in (7, 5, 3)
        )
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, classes)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        *batch, count, width = embedded.shape
        side = math.ceil(count**0.5)
        square = embedded.reshape(-1, count, width)[:, torch.arange(side**2) % count].float()
        tokens = torch.cat([self.token.expand(len(square), 1, -1), square], dim=1)
        mix = _attend if count <= MOST_EXACT else nystrom
        query, key, value = self.first.heads(tokens)
        tokens = self.first.added(tokens, mix(query, key, value), drop)
        tokens = torch.cat([tokens[:, :1], self._placed(tokens[:, 1:], side)], dim=1)
        query, key, value = self.second.heads(tokens)
        log_weights = (query[:, :, :1] @ key.mT / key.shape[-1] ** 0.5).float().log_softmax(-1)
        token = self.second.added(tokens[:, :1], log_weights.exp() @ value.float(), drop)
        attention = log_weights[:, :, 0, 1 : count + 1].logsumexp(1)
        logits = self.head(self.norm(token)).float()
        return BagOutputs(logits.reshape(*batch, -1), attention.reshape(*batch, count, 1))

    def _placed(self, patches: Tensor, side: int) -> Tensor:
        """The three convolutions add up to one."""
        grid = torch.unflatten(patches, 1, (side, side)).permute(0, 3, 1, 2)
        layers = [each for each in self.positions if isinstance(each, nn.Conv2d)]
        kernel = torch.stack([nn.functional.pad(c.weight, [n] * 4) for n, c in enumerate(layers)])
        bias = torch.stack([each.bias for each in layers if each.bias is not None])
        with torch.autocast("cpu", enabled=False):
            moved = torch.conv2d(grid, kernel.sum(0), bias.sum(0), padding=3, groups=grid.shape[1])
        return patches + moved.permute(0, 2, 3, 1).flatten(1, 2)
