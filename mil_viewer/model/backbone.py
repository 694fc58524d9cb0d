"""The network inside an encoder: normalised pixels in, one vector a patch out."""

import torch
from torch import Tensor, nn

from mil_viewer.catalog.encoder_spec import EncoderSpec


class PooledStages(nn.Module):
    """Averages each chosen feature map over the patch, and joins the averages."""

    def __init__(self, stages: nn.Module) -> None:
        super().__init__()
        self.stages = stages

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, D)"""
        pooled = [nn.functional.adaptive_avg_pool2d(maps, 1) for maps in self.stages(pixels)]
        return torch.cat(pooled, dim=1).flatten(1)


def build_backbone(spec: EncoderSpec, *, pretrained: bool) -> nn.Module:
    import timm  # Seconds to import, and not needed where features are at hand.

    if spec.stages is None:
        return timm.create_model(spec.architecture, pretrained=pretrained, num_classes=0)
    stages = timm.create_model(
        spec.architecture, pretrained=pretrained, features_only=True, out_indices=spec.stages
    )
    return PooledStages(stages)
